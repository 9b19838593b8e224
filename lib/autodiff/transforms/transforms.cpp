#include <tapegrad/autodiff/forward_accumulator.hpp>
#include <tapegrad/autodiff/transforms.hpp>

#include "autodiff/transforms/captures.hpp"
#include "autodiff/transforms/jacobian.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

// The arguments under fresh identities, so that a transform tells them from each other and from what the function
// captures, and a tape that watches just them.
struct Taped {
  Taped(std::string_view op, const Tensors& at, bool persistent = false)
      : arguments(fresh_identities(op, at)),
        sources(arguments.begin(), arguments.end()),
        tape({.persistent = persistent, .watch_accessed_variables = false}) {
    check_sources(op, sources);
    tape.watch(sources);
  }

  Tensors arguments;
  std::vector<Source> sources;
  GradientTape tape;
};

ValueAnd<Tensors> pulled_back(std::string_view op, const ListFunction& function, const Tensors& at,
                              const Tensor& cotangent) {
  Taped taped(op, at);
  ValueAnd<Tensors> result{function(taped.arguments), Tensors(at.size())};
  TapeAccess::tape(taped.tape)
      .gradient({op, {&result.value, 1}, {&cotangent, 1}, taped.sources, Unconnected::zero}, result.derivative);
  return result;
}

Tensors checked_primals(std::string_view op, const Tensors& at, const Tensors& tangents) {
  Tensors primals = fresh_identities(op, at);
  check_tangents(op, list_of(Sources(primals)), tangents);
  return primals;
}

}  // namespace

ValueAnd<Tensors> gradient_of(std::string_view op, const ListFunction& function, const Tensors& at) {
  return pulled_back(op, function, at, {});
}

ValueAnd<Tensors> vjp_of(const ListFunction& function, const Tensors& at, const Tensor& cotangent) {
  check_defined("vjp", cotangent);
  const auto checked = [&](const Tensors& arguments) {
    Tensor value = function(arguments);
    check_floating("vjp", value);
    const auto mismatch = [&] { return message("the cotangent is ", cotangent, ", but the result is ", value, "."); };
    if (cotangent.dtype() != value.dtype()) fail<DTypeError>("vjp", mismatch(), " Convert it with cast.");
    if (cotangent.shape() != value.shape()) fail<ShapeError>("vjp", mismatch(), " It must have the same shape.");
    return value;
  };
  return pulled_back("vjp", checked, at, cotangent);
}

ValueAnd<Tensor> jvp_of(const ListFunction& function, const Tensors& at, const Tensors& tangents) {
  const Tensors primals = checked_primals("jvp", at, tangents);
  const ForwardAccumulator forward(primals, tangents);
  const Tensor value = function(primals);
  return {value, forward.jvp(value, {.unconnected = Unconnected::zero})};
}

// Reverse over reverse. An accumulator would hold each partial sum of a gradient, so that none could grow in place,
// and a loop over slices would turn quadratic.
Tensors hvp_of(const ListFunction& function, const Tensors& at, const Tensors& directions) {
  Taped taped("hvp", at);
  check_tangents("hvp", taped.sources, directions);
  const Tensors gradients = gradient_of("hvp", function, taped.arguments).derivative;
  Tensors products(at.size());
  TapeAccess::tape(taped.tape).gradient({"hvp", gradients, directions, taped.sources, Unconnected::zero}, products);
  return products;
}

Tensors jacobian_of(const ListFunction& function, const Tensors& at) {
  Taped taped("jacobian", at);
  const Tensor value = function(taped.arguments);
  return whole_jacobians(
      TapeAccess::tape(taped.tape),
      {.op = "jacobian", .targets = {&value, 1}, .sources = taped.sources, .allows_forward_mode = true});
}

std::vector<Tensors> hessian_of(const ListFunction& function, const Tensors& at) {
  Taped taped("hessian", at, /*persistent=*/true);
  const Tensors gradients = gradient_of("hessian", function, taped.arguments).derivative;
  std::vector<Tensors> blocks;
  for (const Tensor& gradient : gradients) {
    blocks.push_back(whole_jacobians(TapeAccess::tape(taped.tape), {"hessian", {&gradient, 1}, taped.sources}));
  }
  return blocks;
}

}  // namespace tapegrad::detail

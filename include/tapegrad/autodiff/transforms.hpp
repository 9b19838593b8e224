// Derivatives of functions. A function takes one floating tensor, several, or a vector of them, and returns one tensor.
// What there is one of for each argument is a `Tensor` if the function takes one, and a `std::vector` otherwise. An
// argument that the result does not depend on gets zeros. What the function captures is a constant, though an outer
// tape or transform still sees it. A parameter of type `auto` is taken for one tensor.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include <tapegrad/autodiff/arguments.hpp>

namespace tapegrad {

/// A function's result, and a derivative that was computed with it.
template <class Derivative>
struct ValueAnd {
  Tensor value;
  Derivative derivative;
};

namespace detail {

using ListFunction = std::function<Tensor(const Tensors&)>;

TAPEGRAD_API ValueAnd<Tensors> gradient_of(std::string_view op, const ListFunction& function, const Tensors& at);
TAPEGRAD_API ValueAnd<Tensors> vjp_of(const ListFunction& function, const Tensors& at, const Tensor& cotangent);
TAPEGRAD_API ValueAnd<Tensor> jvp_of(const ListFunction& function, const Tensors& at, const Tensors& tangents);
TAPEGRAD_API Tensors hvp_of(const ListFunction& function, const Tensors& at, const Tensors& directions);
TAPEGRAD_API Tensors jacobian_of(const ListFunction& function, const Tensors& at);
TAPEGRAD_API std::vector<Tensors> hessian_of(const ListFunction& function, const Tensors& at);

template <class Function>
ListFunction on_list(std::string_view op, Function& function) {
  return [op, &function](const Tensors& arguments) -> Tensor { return call_with(op, function, arguments); };
}

template <class Function>
auto per_argument(auto list) {
  constexpr bool one = arity_of<Function> == 1;
  return one_or_all<one>(std::move(list));
}

template <class Function>
auto per_argument(ValueAnd<Tensors> both) {
  auto derivative = per_argument<Function>(std::move(both.derivative));
  return ValueAnd<decltype(derivative)>{std::move(both.value), std::move(derivative)};
}

}  // namespace detail

/// The function that gives the gradient of the sum of `function`'s result.
template <class Function>
auto grad(Function function) {  // NOLINT(performance-*): a handle cannot be moved
  return detail::with_parameters_of<Function>([function = std::move(function)](const detail::Tensors& at) mutable {
    return detail::per_argument<Function>(
        detail::gradient_of("grad", detail::on_list("grad", function), at).derivative);
  });
}

/// The function that gives `function`'s result and that gradient, from one evaluation.
template <class Function>
auto value_and_grad(Function function) {
  return detail::with_parameters_of<Function>([function = std::move(function)](const detail::Tensors& at) mutable {
    constexpr std::string_view op = "value_and_grad";
    return detail::per_argument<Function>(detail::gradient_of(op, detail::on_list(op, function), at));
  });
}

/// The function that gives the Jacobian, in the result's shape followed by the argument's. It runs `function` once, and
/// then takes a pass for each element of the arguments or of the result, whichever are fewer.
template <class Function>
auto jacobian(Function function) {
  return detail::with_parameters_of<Function>([function = std::move(function)](const detail::Tensors& at) mutable {
    return detail::per_argument<Function>(detail::jacobian_of(detail::on_list("jacobian", function), at));
  });
}

/// The function that gives the Hessian of the sum of the result. For several arguments, block `[i][j]` has the shape of
/// argument i followed by that of argument j.
template <class Function>
auto hessian(Function function) {
  return detail::with_parameters_of<Function>([function = std::move(function)](const detail::Tensors& at) mutable {
    auto blocks = detail::hessian_of(detail::on_list("hessian", function), at);
    return detail::per_argument<Function>(detail::per_argument<Function>(std::move(blocks)));
  });
}

/// The result at `at`, and `cotangent` times the Jacobian there, by reverse mode.
template <class Function>
auto vjp(Function function, const Arguments& at, const Tensor& cotangent) {
  return detail::per_argument<Function>(
      detail::vjp_of(detail::on_list("vjp", function), detail::list_of(at), cotangent));
}

/// The result at `at`, and the Jacobian there times `tangents`, by forward mode.
template <class Function>
ValueAnd<Tensor> jvp(Function function, const Arguments& at, const Arguments& tangents) {
  return detail::jvp_of(detail::on_list("jvp", function), detail::list_of(at), detail::list_of(tangents));
}

/// The Hessian of the sum of the result at `at`, times `directions`, at the cost of a few gradients.
template <class Function>
auto hvp(Function function, const Arguments& at, const Arguments& directions) {
  return detail::per_argument<Function>(
      detail::hvp_of(detail::on_list("hvp", function), detail::list_of(at), detail::list_of(directions)));
}

}  // namespace tapegrad

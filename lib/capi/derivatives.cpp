#include "capi/derivatives.hpp"

#include <algorithm>

#include <tapegrad/autodiff/forward_accumulator.hpp>

#include "autodiff/reverse/tape.hpp"
#include "capi/jacobians.hpp"
#include "capi/status.hpp"

namespace tapegrad::capi {
namespace {

constexpr GradientTapeOptions inputs_only{.watch_accessed_variables = false};

// Runs the model, and stages the gradients that have a buffer. It returns those, and also those that `second` wants
// the derivatives of.
Tensors run_with_gradients(Call& call, const tapegrad_array* weights, const tapegrad_buffer* buffers,
                           const Jacobians* second) {
  const tapegrad_model& model = call.model();
  const auto role_at = [&](std::size_t i) { return Role{"the gradient by", model.inputs[i]}; };
  const auto is_source = [&](std::size_t i) { return wanted(buffers, i) || (second && second->wants_target(i)); };
  GradientTape tape(inputs_only);
  detail::pool::Vector<Source> sources;
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    if (!is_source(i)) continue;
    const Tensor& input = call.inputs()[i];
    check_differentiable(input, model.inputs[i]);
    if (wanted(buffers, i)) check_buffer(buffers[i], input.dtype(), input.shape(), role_at(i));
    tape.watch(input);
    sources.emplace_back(input);
  }
  call.run();

  Tensors targets, cotangents;
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    const Tensor& output = call.outputs()[i];
    if (weights ? !is_given(weights[i]) : !is_floating(output.dtype())) continue;
    check_differentiable(output, model.outputs[i]);
    targets.push_back(output);
    cotangents.push_back(weights ? read_like(weights[i], output, {"the array of weights for", model.outputs[i]})
                                 : Tensor());
  }
  Tensors found(sources.size());
  detail::TapeAccess::tape(tape).gradient({"gradient", targets, cotangents, sources, Unconnected::zero}, found);

  Tensors gradients(model.inputs.size());
  for (std::size_t i = 0, next = 0; i < gradients.size(); ++i) {
    if (!is_source(i)) continue;
    gradients[i] = std::move(found[next++]);
    if (wanted(buffers, i)) call.stage(buffers[i], gradients[i], role_at(i));
  }
  return gradients;
}

void run_with_tangents(Call& call, const tapegrad_array* tangents, const tapegrad_buffer* buffers) {
  const tapegrad_model& model = call.model();
  required(tangents, "tangents");
  Tensors primals, directions;
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    if (!is_given(tangents[i])) continue;
    check_differentiable(call.inputs()[i], model.inputs[i]);
    primals.push_back(call.inputs()[i]);
    directions.push_back(read_like(tangents[i], call.inputs()[i], {"the tangent of", model.inputs[i]}));
  }
  const ForwardAccumulator accumulator{std::span<const Tensor>(primals), std::span<const Tensor>(directions)};
  call.run();
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    if (!wanted(buffers, i)) continue;
    const Tensor& output = call.outputs()[i];
    const Role role{"the product for", model.outputs[i]};
    check_differentiable(output, model.outputs[i]);
    check_buffer(buffers[i], output.dtype(), output.shape(), role);
    call.stage(buffers[i], accumulator.jvp(output, {.unconnected = Unconnected::zero}), role);
  }
}

tapegrad_status with_call(const char* function, const Request& request, const auto& body) noexcept {
  return guarded(function, [&] {
    Call call(request);
    body(call);
    call.commit();
  });
}

}  // namespace

tapegrad_status value(const char* function, const Request& request) noexcept {
  return with_call(function, request, [](Call& call) { call.run(); });
}

tapegrad_status vjp(const char* function, const Request& request, const tapegrad_array* weights,
                    const tapegrad_buffer* gradients) noexcept {
  return with_call(function, request, [&](Call& call) { run_with_gradients(call, weights, gradients, nullptr); });
}

tapegrad_status jvp(const char* function, const Request& request, const tapegrad_array* tangents,
                    const tapegrad_buffer* products) noexcept {
  return with_call(function, request, [&](Call& call) { run_with_tangents(call, tangents, products); });
}

tapegrad_status jacobian(const char* function, const Request& request, std::size_t rows,
                         const tapegrad_buffer* buffers) noexcept {
  return with_call(function, request, [&](Call& call) {
    const Jacobians jacobians(call, rows, "the Jacobian of", call.model().outputs, buffers);
    GradientTape tape(inputs_only);
    jacobians.watch_inputs(tape);
    call.run();
    jacobians.check(call.outputs());
    jacobians.stage(tape, call.outputs());
  });
}

tapegrad_status hessian(const char* function, const Request& request, std::size_t rows, const tapegrad_array* weights,
                        const tapegrad_buffer* gradients, const tapegrad_buffer* buffers) noexcept {
  return with_call(function, request, [&](Call& call) {
    const Jacobians hessians(call, rows, "the Hessian by", call.model().inputs, buffers);
    GradientTape tape(inputs_only);
    hessians.watch_inputs(tape);
    hessians.check(call.inputs());
    hessians.stage(tape, run_with_gradients(call, weights, gradients, &hessians));
  });
}

tapegrad_status output_shape(const char* function, Request request, std::size_t index, int* rank, std::int64_t* sizes,
                             std::size_t capacity) noexcept {
  return guarded(function, [&] {
    const TensorSpec& spec = spec_at(required(request.model, "model").outputs, index, "output");
    required(rank, "rank");
    if (capacity > 0) required(sizes, "shape");
    request.output_count = request.model->outputs.size();
    Call call(request);  // it is never committed, so a model's state stays as it was
    call.run();
    const Shape& shape = call.outputs()[index].shape();
    if (shape.size() > capacity) {
      refuse(TAPEGRAD_ERROR_LENGTH, {"the shape ", shape, " of \"", spec.name, "\" needs a capacity of ", shape.size(),
                                     ", but was given ", capacity, "."});
    }
    *rank = static_cast<int>(shape.size());
    std::ranges::copy(shape, sizes);
  });
}

}  // namespace tapegrad::capi

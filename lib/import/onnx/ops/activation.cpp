// Activation functions.
#include <tapegrad/ops/activation.hpp>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/fail.hpp"
#include "import/onnx/ops/operand_types.hpp"

namespace tapegrad::importer::onnx {
namespace {

// Before opset 7, a vector has a slope for each channel.
Kernel bind_parametric_relu(const Node& node) {
  return wrapping(node, [by_channel = opset_of(node) < 7](Inputs in) {
    const Tensor& x = in[0];
    Tensor slope = in[1];
    if (by_channel && slope.rank() == 1 && x.rank() > 2 && slope.size() == x.shape()[1]) {
      while (slope.rank() < x.rank() - 1) slope = expand_dims(slope, -1);
    }
    return where(x > 0, x, x * slope);
  });
}

Kernel bind_selu(const Node& node) {
  const bool first_version = opset_of(node) < 6;
  return [alpha = node.real("alpha", first_version ? 1.6732F : 1.67326319F),
          gamma = node.real("gamma", first_version ? 1.0507F : 1.05070102F)](Inputs in) {
    return elu(in[0], alpha) * gamma;
  };
}

// The slope is 0 at both corners, since a tie goes to the first operand of `minimum`.
Kernel bind_hard_sigmoid(const Node& node) {
  return [alpha = node.real("alpha", 0.2F), beta = node.real("beta", 0.5)](Inputs in) {
    return minimum(1, relu(in.take(0) * alpha + beta));
  };
}

Tensor shrunk(const Tensor& x, double limit, double bias) {
  return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
}

Kernel bind_shrink(const Node& node) {
  return [limit = node.real("lambd", 0.5), bias = node.real("bias", 0), narrow = narrow_type(node)](Inputs in) {
    const Tensor& x = in[0];
    if (is_floating(x.dtype())) return shrunk(x, limit, bias);
    const ElementType type = type_of(x, narrow);
    return converted(shrunk(converted(x, type, ElementType::float64), limit, bias), ElementType::float64, type);
  };
}

Kernel bind_gelu(const Node& node) {
  const std::string approximation = node.text("approximate", "none");
  if (approximation != "none" && approximation != "tanh") unsupported("with approximate " + approximation);
  return [options = GeluOptions{approximation == "tanh"}](Inputs in) { return gelu(in.take(0), options); };
}

Kernel bind_swish(const Node& node) {
  const double alpha = node.real("alpha", 1);
  if (alpha == 1) return unary<silu>;
  return [alpha](Inputs in) { return in[0] * sigmoid(in[0] * alpha); };
}

// `activation` of the first input, times the second.
Kernel gated(const Node& node, Kernel activation) {
  return [op = node.op, activation = std::move(activation)](Inputs in) {
    if (in[0].shape() != in[1].shape())
      detail::fail<ShapeError>(op, "the gate ", in[0], " and the value ", in[1], " differ in shape.");
    return std::move(activation(in)[0].tensor) * in[1];
  };
}

Kernel with_alpha(const Node& node, double fallback, Tensor (*function)(const Tensor&, double)) {
  return [function, alpha = node.real("alpha", fallback)](Inputs in) { return function(in[0], alpha); };
}

Tensor thresholded(const Tensor& x, double limit) { return threshold(x, limit, 0); }

template <const auto& Function>
Tensor call(const Tensor& x, double alpha) {
  return Function(x, alpha);
}

}  // namespace

Handlers activation_handlers() {
  return {
      {"Relu", unary<relu>, keeps_type},
      {"Sigmoid", unary<sigmoid>},
      {"Softplus", unary<softplus>},
      {"Softsign", [](Inputs in) { return softsign(in[0]); }},
      {"Mish", [](Inputs in) { return mish(in[0]); }},
      {"HardSwish", [](Inputs in) { return hard_silu(in[0]); }},
      {"LeakyRelu", [](const Node& node) { return with_alpha(node, 0.01F, call<leaky_relu>); }},
      {"Elu", [](const Node& node) { return with_alpha(node, 1, call<elu>); }},
      {"Celu", [](const Node& node) { return with_alpha(node, 1, call<celu>); }},
      {"ThresholdedRelu", [](const Node& node) { return with_alpha(node, 1, thresholded); }},
      {"PRelu", [](const Node& node) { return ordering(node, 1, bind_parametric_relu(node)); }, keeps_type},
      {"Selu", [](const Node& node) { return bind_selu(node); }},
      {"HardSigmoid", [](const Node& node) { return bind_hard_sigmoid(node); }},
      {"Shrink", [](const Node& node) { return bind_shrink(node); }, keeps_type},
      {"Gelu", [](const Node& node) { return bind_gelu(node); }},
      {"Swish", [](const Node& node) { return bind_swish(node); }},
      {"GeGLU", [](const Node& node) { return gated(node, bind_gelu(node)); }},
      {"SwiGLU", [](const Node& node) { return gated(node, bind_swish(node)); }},
  };
}

}  // namespace tapegrad::importer::onnx

#include "kernel/functors/activation.hpp"

#include <tapegrad/ops/activation.hpp>

#include "ops/elementwise.hpp"

namespace tapegrad {
namespace {

using detail::elementwise;

struct Sigmoid : Elementwise<Sigmoid, Keeps::output> {
  static constexpr std::string_view name = "sigmoid";
  using Kernel = kernel::Sigmoid;
  static Tensor partial(const Tensor& y) { return y * (1 - y); }
  static Tensor fused(Tensor incoming, const Tensor& y) {
    return kernel::map<kernel::SigmoidChain>(name, std::move(incoming), y);
  }
};

struct Relu : Elementwise<Relu, Keeps::output> {
  static constexpr std::string_view name = "relu";
  using Kernel = kernel::Relu;
  static Tensor partial(const Tensor& y) { return y > 0; }
  static Tensor fused(Tensor incoming, const Tensor& y) {
    return kernel::map<kernel::ReluChain>(name, std::move(incoming), y);
  }
};

struct Softplus : Elementwise<Softplus, Keeps::first> {
  static constexpr std::string_view name = "softplus";
  using Kernel = kernel::Softplus;
  static Tensor partial(const Tensor& x) { return sigmoid(x); }
  static Tensor fused(Tensor incoming, const Tensor& x) {
    return kernel::map<kernel::SoftplusChain>(name, std::move(incoming), x);
  }
};

}  // namespace

Tensor sigmoid(Tensor x) { return elementwise<Sigmoid>(std::move(x)); }
Tensor relu(Tensor x) { return elementwise<Relu>(std::move(x)); }
Tensor softplus(Tensor x) { return elementwise<Softplus>(std::move(x)); }

detail::OpList detail::activation_ops() { return list_ops<Sigmoid, Relu, Softplus>(); }

}  // namespace tapegrad

#include "kernel/functors/math.hpp"

#include <tapegrad/ops/math.hpp>

#include "ops/elementwise.hpp"

namespace tapegrad {
namespace {

using detail::elementwise;

struct Exp : Elementwise<Exp, Keeps::output> {
  static constexpr std::string_view name = "exp";
  using Kernel = kernel::Exp;
  static const Tensor& partial(const Tensor& y) { return y; }
};

struct Log : Elementwise<Log, Keeps::first> {
  static constexpr std::string_view name = "log";
  using Kernel = kernel::Log;
  static Tensor partial(const Tensor& x) { return 1 / x; }
  static Tensor fused(Tensor incoming, const Tensor& x) {
    return kernel::map<kernel::AbsorbingDivide>(name, std::move(incoming), x);
  }
};

struct Sqrt : Elementwise<Sqrt, Keeps::output> {
  static constexpr std::string_view name = "sqrt";
  using Kernel = kernel::Sqrt;
  static Tensor partial(const Tensor& y) { return 0.5 / y; }
};

struct Tanh : Elementwise<Tanh, Keeps::output> {
  static constexpr std::string_view name = "tanh";
  using Kernel = kernel::Tanh;
  static Tensor partial(const Tensor& y) { return 1 - square(y); }
  static Tensor fused(Tensor incoming, const Tensor& y) {
    return kernel::map<kernel::TanhChain>(name, std::move(incoming), y);
  }
};

}  // namespace

Tensor exp(Tensor x) { return elementwise<Exp>(std::move(x)); }
Tensor log(Tensor x) { return elementwise<Log>(std::move(x)); }
Tensor sqrt(Tensor x) { return elementwise<Sqrt>(std::move(x)); }
Tensor tanh(Tensor x) { return elementwise<Tanh>(std::move(x)); }

detail::OpList detail::math_ops() { return list_ops<Exp, Log, Sqrt, Tanh>(); }

}  // namespace tapegrad

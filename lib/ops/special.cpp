#include "device/formulas/special.hpp"

#include <numbers>

#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/special.hpp>

#include "ops/elementwise.hpp"
#include "ops/slopes.hpp"

namespace tapegrad {
namespace {

using detail::elementwise;
using detail::singular_if;
using detail::Singularity;

Tensor erf_slope(const Tensor& x) { return 2 * std::numbers::inv_sqrtpi * exp(-square(x)); }

struct Erf : Elementwise<Erf, Keeps::first> {
  static constexpr std::string_view name = "erf";
  using Kernel = kernel::Erf;
  static Tensor partial(const Tensor& x) { return erf_slope(x); }
};

struct Erfc : Elementwise<Erfc, Keeps::first> {
  static constexpr std::string_view name = "erfc";
  using Kernel = kernel::Erfc;
  static Tensor partial(const Tensor& x) { return -erf_slope(x); }
};

struct Lgamma : Elementwise<Lgamma, Keeps::first> {
  static constexpr std::string_view name = "lgamma";
  using Kernel = kernel::Lgamma;
  static Tensor partial(const Tensor& x) { return digamma(x); }
  static Singularity singularity(const OpCall& call) { return singular_if(!(kernel::least(call.input()) > 0)); }
};

// The order is a constant operand.
struct Polygamma : Elementwise<Polygamma, Keeps::nothing, Keeps::inputs> {
  static constexpr std::string_view name = "polygamma";
  using Kernel = kernel::Polygamma;
  static Tensor partial(By<1>, const Tensor& order, const Tensor& x) { return elementwise<Polygamma>(order + 1, x); }
  static Singularity singularity(const OpCall& call) { return singular_if(!(kernel::least(call.input(1)) > 0)); }
};

struct Xlogy : Elementwise<Xlogy, Keeps::second, Keeps::inputs> {
  static constexpr std::string_view name = "xlogy";
  using Kernel = kernel::Xlogy;
  static Tensor partial(By<0>, const Tensor& y) { return log(y); }
  static Tensor partial(By<1>, const Tensor& x, const Tensor& y) { return where(x == 0 && y == 0, 0, x / y); }
  static bool zero_discards(const OpCall& call, std::size_t input) {
    return input == 1 && detail::is_constant(call, 0);
  }
  static Singularity singularity(const OpCall& call) { return singular_if(detail::has_pole(call.input(1))); }
};

}  // namespace

Tensor erf(Tensor x) { return elementwise<Erf>(std::move(x)); }
Tensor erfc(Tensor x) { return elementwise<Erfc>(std::move(x)); }
Tensor lgamma(Tensor x) { return elementwise<Lgamma>(std::move(x)); }
Tensor xlogy(const Operand& x, const Operand& y) { return elementwise<Xlogy>(x, y); }

Tensor digamma(Tensor x) {
  detail::check_floating("digamma", x);
  return polygamma(0, std::move(x));
}

Tensor polygamma(int order, Tensor x) {
  constexpr int highest = 100;
  detail::check_floating(Polygamma::name, x);
  if (order < 0 || order > highest)
    detail::fail<ValueError>(Polygamma::name, "the order must be from 0 to ", highest, ", not ", order, ".");
  return elementwise<Polygamma>(order, std::move(x));
}

detail::OpList detail::special_ops() { return list_ops<Erf, Erfc, Lgamma, Polygamma, Xlogy>(); }

}  // namespace tapegrad

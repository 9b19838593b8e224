// Special functions. Those that the op library lacks are ops of their own, computed on the host in float64.
#include "import/tensorflow/ops/special.hpp"

#include <array>
#include <numbers>
#include <tuple>
#include <vector>

#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/special.hpp>
#include <tapegrad/ops/trigonometry.hpp>

#include "core/floating_exceptions.hpp"
#include "import/math/special_values.hpp"
#include "import/tensorflow/op_table.hpp"
#include "launch/allocate.hpp"
#include "launch/copy.hpp"
#include "launch/host_fallback.hpp"
#include "ops/op.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using std::numbers::inv_sqrtpi, std::numbers::pi, std::numbers::sqrt2;

// `function` of doubles at each element of the operands, which broadcast.
Tensor map_on_host(std::string_view op, const auto& function, const Tensor& x, const auto&... others) {
  detail::check_floating(op, x);
  (detail::check_same_dtype(op, x, others), ...);
  const std::vector<Tensor> operands = broadcast_arrays({x, others...});
  std::array<Tensor, 1 + sizeof...(others)> columns;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    columns[index] = kernel::through_host(op, cast(operands[index], float64));
  }
  const Tensor result = kernel::allocate(op, columns[0].shape(), float64, Device::cpu());
  const detail::MaskedExceptions masked;
  for (std::int64_t at = 0; at < result.size(); ++at) {
    detail::data_of<double>(result)[at] =
        std::apply([&](const auto&... column) { return function(detail::data_of<double>(column)[at]...); }, columns);
  }
  return kernel::on_device(op, cast(result, x.dtype()), x.device());
}

template <class Op, auto Function, Keeps... Kept>
struct OnHost : Elementwise<Op, Kept...> {
  static Tensor compute(const std::same_as<Tensor> auto&... operands) {
    return map_on_host(Op::name, Function, operands...);
  }
};

struct InverseErf : OnHost<InverseErf, special_values::inverse_erf, Keeps::output> {
  static constexpr std::string_view name = "Erfinv";
  static Tensor partial(const Tensor& y) { return exp(square(y)) / (2 * inv_sqrtpi); }
};

struct NormalQuantile : OnHost<NormalQuantile, special_values::normal_quantile, Keeps::output> {
  static constexpr std::string_view name = "Ndtri";
  static Tensor partial(const Tensor& y) { return exp(square(y) / 2) * (sqrt2 / inv_sqrtpi); }
};

struct Polygamma : OnHost<Polygamma, special_values::polygamma, Keeps::nothing, Keeps::inputs> {
  static constexpr std::string_view name = "Polygamma";
  static Tensor partial(By<1>, const Tensor& order, const Tensor& x) { return run_op(Polygamma{}, order + 1, x); }
};

struct Zeta : OnHost<Zeta, special_values::hurwitz_zeta, Keeps::nothing, Keeps::inputs> {
  static constexpr std::string_view name = "Zeta";
  static Tensor partial(By<1>, const Tensor& s, const Tensor& q) { return -s * run_op(Zeta{}, s + 1, q); }
};

// As in TensorFlow, there is no second derivative by the shape.
struct GammaByShape : OnHost<GammaByShape, special_values::gamma_below_by_shape, Keeps::nothing, Keeps::inputs> {
  static constexpr std::string_view name = "IgammaGradA";
  static Tensor partial(By<1>, const Tensor& a, const Tensor& x) {
    return absorbing_multiply(gamma_density(a, x), log(x) - digamma(a));
  }
};

struct GammaBelow : OnHost<GammaBelow, special_values::gamma_below, Keeps::inputs, Keeps::inputs> {
  static constexpr std::string_view name = "Igamma";
  static Tensor partial(By<0>, const Tensor& a, const Tensor& x) { return run_op(GammaByShape{}, a, x); }
  static Tensor partial(By<1>, const Tensor& a, const Tensor& x) { return gamma_density(a, x); }
};

struct GammaAbove : OnHost<GammaAbove, special_values::gamma_above, Keeps::inputs, Keeps::inputs> {
  static constexpr std::string_view name = "Igammac";
  static Tensor partial(auto by, const Tensor& a, const Tensor& x) { return -GammaBelow::partial(by, a, x); }
};

struct BetaBelow : OnHost<BetaBelow, special_values::beta_below, Keeps::nothing, Keeps::nothing, Keeps::inputs> {
  static constexpr std::string_view name = "Betainc";
  static Tensor partial(By<2>, const Tensor& a, const Tensor& b, const Tensor& x) {
    return exp(xlogy(a - 1, x) + xlogy(b - 1, 1 - x) + lgamma(a + b) - lgamma(a) - lgamma(b));
  }
};

// Slopes come from the neighbouring orders, so that none divides by x.
template <double (*Function)(int, double)>
struct Bessel : Elementwise<Bessel<Function>, Keeps::first | Keeps::output> {
  static constexpr std::string_view name = "Bessel";
  int order;

  static Tensor of(int n, const Tensor& x) { return run_op(Bessel{{}, n}, x); }

  Tensor compute(const Tensor& x) const {
    return map_on_host(name, [this](double at) { return Function(order, at); }, x);
  }
  Tensor partial(const Tensor& x, const Tensor& y) const {
    const Tensor below = of(order - 1, x);
    const Tensor above = of(order + 1, x);
    if (Function == special_values::scaled_bessel_i) return (below + above) / 2 - sign(x) * y;
    if (Function == special_values::scaled_bessel_k) return y - (below + above) / 2;
    return (below - above) / 2;
  }
};

using ScaledBesselI = Bessel<special_values::scaled_bessel_i>;
using ScaledBesselK = Bessel<special_values::scaled_bessel_k>;
using BesselJ = Bessel<special_values::bessel_j>;
using BesselY = Bessel<special_values::bessel_y>;

struct Dawson : OnHost<Dawson, special_values::dawson, Keeps::first | Keeps::output> {
  static constexpr std::string_view name = "Dawsn";
  static Tensor partial(const Tensor& x, const Tensor& y) { return 1 - 2 * x * y; }
};

struct ExponentialIntegral : OnHost<ExponentialIntegral, special_values::exponential_integral, Keeps::first> {
  static constexpr std::string_view name = "Expint";
  static Tensor partial(const Tensor& x) { return exp(x) / x; }
};

struct FresnelCos : OnHost<FresnelCos, special_values::fresnel_cos, Keeps::first> {
  static constexpr std::string_view name = "FresnelCos";
  static Tensor partial(const Tensor& x) { return cos(pi / 2 * square(x)); }
};

struct FresnelSin : OnHost<FresnelSin, special_values::fresnel_sin, Keeps::first> {
  static constexpr std::string_view name = "FresnelSin";
  static Tensor partial(const Tensor& x) { return sin(pi / 2 * square(x)); }
};

struct Spence : OnHost<Spence, special_values::spence, Keeps::first> {
  static constexpr std::string_view name = "Spence";
  static Tensor partial(const Tensor& x) { return where(x == 1, (x - 3) / 2, log(x) / (1 - x)); }
};

template <class Op>
constexpr auto unary = [](Inputs in) { return run_op(Op{}, in[0]); };
template <class Op>
constexpr auto binary = [](Inputs in) { return run_op(Op{}, in[0], in[1]); };

}  // namespace

Tensor gamma_below(const Tensor& a, const Tensor& x) { return run_op(GammaBelow{}, a, x); }
Tensor gamma_density(const Tensor& a, const Tensor& x) { return exp(xlogy(a - 1, x) - x - lgamma(a)); }

Handlers special_handlers() {
  return {
      {"Erf", [](Inputs in) { return erf(in.take(0)); }},
      {"Erfc", [](Inputs in) { return erfc(in.take(0)); }},
      {"Erfinv", unary<InverseErf>},
      {"Ndtri", unary<NormalQuantile>},
      {"Lgamma", [](Inputs in) { return lgamma(in.take(0)); }},
      {"Digamma", [](Inputs in) { return digamma(in.take(0)); }},
      {"Igamma", binary<GammaBelow>},
      {"Igammac", binary<GammaAbove>},
      {"IgammaGradA", binary<GammaByShape>},
      // TensorFlow takes the parameters of these three for constants.
      {"Polygamma", [](Inputs in) { return run_op(Polygamma{}, stop_gradient(in[0]), in[1]); }},
      {"Zeta", [](Inputs in) { return run_op(Zeta{}, stop_gradient(in[0]), in[1]); }},
      {"Betainc", [](Inputs in) { return run_op(BetaBelow{}, stop_gradient(in[0]), stop_gradient(in[1]), in[2]); }},

      {"BesselI0e", [](Inputs in) { return ScaledBesselI::of(0, in[0]); }},
      {"BesselI1e", [](Inputs in) { return ScaledBesselI::of(1, in[0]); }},
      {"BesselI0", [](Inputs in) { return ScaledBesselI::of(0, in[0]) * exp(abs(in[0])); }},
      {"BesselI1", [](Inputs in) { return ScaledBesselI::of(1, in[0]) * exp(abs(in[0])); }},
      {"BesselK0e", [](Inputs in) { return ScaledBesselK::of(0, in[0]); }},
      {"BesselK1e", [](Inputs in) { return ScaledBesselK::of(1, in[0]); }},
      {"BesselK0", [](Inputs in) { return ScaledBesselK::of(0, in[0]) * exp(-in[0]); }},
      {"BesselK1", [](Inputs in) { return ScaledBesselK::of(1, in[0]) * exp(-in[0]); }},
      {"BesselJ0", [](Inputs in) { return BesselJ::of(0, in[0]); }},
      {"BesselJ1", [](Inputs in) { return BesselJ::of(1, in[0]); }},
      {"BesselY0", [](Inputs in) { return BesselY::of(0, in[0]); }},
      {"BesselY1", [](Inputs in) { return BesselY::of(1, in[0]); }},
      {"Dawsn", unary<Dawson>},
      {"Expint", unary<ExponentialIntegral>},
      {"FresnelCos", unary<FresnelCos>},
      {"FresnelSin", unary<FresnelSin>},
      {"Spence", unary<Spence>},
  };
}

}  // namespace tapegrad::importer::tensorflow

// Stored ops that act on each element.
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/bitwise.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/complex.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/rounding.hpp>
#include <tapegrad/ops/special.hpp>
#include <tapegrad/ops/trigonometry.hpp>

#include "import/keras/layers/activation.hpp"
#include "import/keras/layers/stored_op.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/math/integer_types.hpp"

namespace tapegrad::importer::keras {
namespace {

using Run = decltype(StoredOp::run);
using Unary = Tensor (*)(Tensor);
using Binary = Tensor (*)(const Operand&, const Operand&);
using In = const Operands&;

Run unary(Unary function) {
  return [function](In in) -> Outputs { return function(in.tensor()); };
}

Run floating_unary(Unary function) {
  return [function](In in) -> Outputs { return function(in.floating()); };
}

Run binary(Binary function) {
  return [function](In in) -> Outputs {
    const std::vector<Tensor> pair = in.combined(0, 2);
    return function(pair[0], pair[1]);
  };
}

Run floating_binary(Binary function) {
  return [function](In in) -> Outputs {
    const std::vector<Tensor> pair = in.combined(0, 2);
    return function(in.as_floating(pair[0]), in.as_floating(pair[1]));
  };
}

Run logical(Binary function) {
  return [function](In in) -> Outputs { return function(cast(in.tensor(0), boolean), cast(in.tensor(1), boolean)); };
}

// An activation with one number for a setting.
template <const auto& Function>
Run with_setting(double fallback) {
  return [fallback](In in) -> Outputs { return Function(in.floating(), in[1].real(fallback)); };
}

Outputs power(In in) {
  // A number for an exponent has faster ways, and needs no logarithm of the base.
  if (in[0].is_tensor() && is_floating(in.tensor().dtype()) && in[1].is_number()) return pow(in.tensor(), in[1].real());
  return binary(pow)(in);
}

// TensorFlow divides integers of 32 or 64 bits in float64.
Outputs quotient(In in) {
  const std::vector<Tensor> pair = in.combined(0, 2);
  const bool is_wide = in.is_tensorflow() && (pair[0].dtype() == int32 || pair[0].dtype() == int64);
  return is_wide ? cast(pair[0], float64) / cast(pair[1], float64) : in.as_floating(pair[0]) / in.as_floating(pair[1]);
}

Outputs clipped(In in) {
  const std::vector<Tensor> operands = in.combined(0, 3);
  return clip(operands[0], operands[1], operands[2]);
}

Outputs chosen(In in) {
  if (in[1].is_none() || in[2].is_none()) unsupported("with only a condition");
  const std::vector<Tensor> pair = in.combined(1, 2);
  return where(cast(in.tensor(), boolean), pair[0], pair[1]);
}

// TensorFlow 1's `where` takes a vector for a choice of rows.
Outputs chosen_rows(In in) {
  if (in[1].is_none() || in[2].is_none()) unsupported("with only a condition");
  const std::vector<Tensor> pair = in.combined(1, 2);
  return where(with_trailing_axes(in.tensor(), pair[0].rank()), pair[0], pair[1]);
}

Outputs finite(In in) {
  const Tensor x = in.floating();
  const double largest = x.dtype() == float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const Tensor bounded = where(x > 0, full_like(x, in[2].real(largest)), in[3].real(-largest));
  return where(isnan(x), in[1].real(0), where(isinf(x), bounded, x));
}

Outputs rounded(In in) {
  const std::int64_t decimals = in[1].integer(0);
  if (decimals == 0) return round(in.tensor());
  const double factor = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Tensor x = in.floating();
  return cast(decimals > 0 ? round(x * factor) / factor : round(x / factor) * factor, in.tensor().dtype());
}

Outputs rectified(In in) {
  const auto top = in[2].is_none() ? std::nullopt : std::optional(in[2].real());
  return general_relu(in.floating(), in[1].real(0), top, in[3].real(0));
}

Outputs total(In in) {
  const std::vector<Tensor> terms = in.list();
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0],
                         [](Tensor a, const Tensor& b) { return std::move(a) + b; });
}

Outputs biased(In in) {
  const std::vector<Tensor> pair = in.combined(0, 2);
  return pair[0] + (in[2].text("NHWC").starts_with("NC") ? with_trailing_axes(pair[1], pair[0].rank() - 1) : pair[1]);
}

Outputs is_close(In in) {
  const std::vector<Tensor> pair = in.combined(0, 2);
  const Tensor a = in.as_floating(pair[0]), b = in.as_floating(pair[1]);
  return a == b || (isfinite(b) && abs(a - b) <= in[3].real(1e-8) + in[2].real(1e-5) * abs(b));
}

StoredOps arithmetic() {
  return {
      {"Add __operators__.add math.add: x y", binary(add)},
      {"Subtract math.subtract: x y", binary(subtract)},
      {"Multiply math.multiply: x y; math.scalar_mul compat.v1.math.scalar_mul: scalar x", binary(multiply)},
      {"Divide TrueDivide math.divide math.truediv realdiv: x y", quotient},
      {"DivideNoNan math.divide_no_nan: x y", floating_binary(divide_no_nan)},
      {"math.multiply_no_nan: x y", binary([](const Operand& a, const Operand& b) { return where(b == 0, 0, a * b); })},
      {"FloorDivide math.floordiv compat.v1.floor_div: x y", binary(floor_divide)},
      {"Mod math.floormod: x y", binary(remainder)},
      {"Fmod truncatemod: x y",
       binary([](const Operand& a, const Operand& b) { return truncated_remainder(a.tensor(), b.tensor()); })},
      {"Power math.pow: x y", power},
      {"Maximum math.maximum: x y", binary(maximum)},
      {"Minimum math.minimum: x y", binary(minimum)},
      {"math.squared_difference: x y", binary([](const Operand& a, const Operand& b) { return square(a - b); })},
      {"Arctan2 math.atan2: y x", floating_binary(atan2)},
      {"Hypot: x y", floating_binary(hypot)},
      {"Copysign: x y", floating_binary(copysign)},
      {"Logaddexp: x y", floating_binary(logaddexp)},
      {"math.xlogy: x y", floating_binary(xlogy)},
      {"Gammainc math.igamma: a x", floating_binary(gammainc)},
      {"math.igammac: a x", floating_binary(gammaincc)},
      {"Heaviside: x y",
       floating_binary([](const Operand& a, const Operand& b) { return where(a == 0, b, relu(sign(a.tensor()))); })},
      {"math.add_n: inputs", total},
      {"nn.bias_add: value bias data_format", biased},
      {"Clip: x x_min x_max; clip_by_value: t clip_value_min clip_value_max", clipped},
      {"Where: condition x1 x2; where: condition x y", chosen},
      {"compat.v1.where: condition x y", chosen_rows},
      {"NanToNum: x nan posinf neginf", finite},

      {"Negative math.negative: x", unary(negative)},
      {"Abs Absolute math.abs: x", unary(abs)},
      {"Fabs: x", floating_unary(abs)},
      {"Sign math.sign: x", unary(sign)},
      {"Square math.square: x", unary(square)},
      {"Reciprocal math.reciprocal: x", floating_unary(reciprocal)},
      {"math.reciprocal_no_nan: x", floating_unary([](Tensor x) { return divide_no_nan(1, x); })},
      {"Floor math.floor: x", floating_unary(floor)},
      {"Ceil math.ceil: x", floating_unary(ceil)},
      {"Trunc: x", unary(trunc)},
      {"Round: x decimals; math.round math.rint: x", rounded},
  };
}

StoredOps functions() {
  return {
      {"Sqrt math.sqrt: x", floating_unary(sqrt)},
      {"Rsqrt math.rsqrt: x", floating_unary(rsqrt)},
      {"Cbrt: x", floating_unary([](Tensor x) { return sign(x) * pow(abs(x), 1.0 / 3); })},
      {"Exp math.exp: x", floating_unary(exp)},
      {"Exp2: x", floating_unary([](Tensor x) { return pow(2, x); })},
      {"Expm1 math.expm1: x", floating_unary(expm1)},
      {"Log math.log: x", floating_unary(log)},
      {"Log1p math.log1p: x", floating_unary(log1p)},
      {"Log2: x", floating_unary(log2)},
      {"Log10: x", floating_unary(log10)},
      {"Sin math.sin: x", floating_unary(sin)},
      {"Cos math.cos: x", floating_unary(cos)},
      {"Tan math.tan: x", floating_unary(tan)},
      {"Arcsin math.asin: x", floating_unary(asin)},
      {"Arccos math.acos: x", floating_unary(acos)},
      {"Arctan math.atan: x", floating_unary(atan)},
      {"Sinh math.sinh: x", floating_unary(sinh)},
      {"Cosh math.cosh: x", floating_unary(cosh)},
      {"Tanh math.tanh: x", floating_unary(tanh)},
      {"Arcsinh math.asinh: x", floating_unary(asinh)},
      {"Arccosh math.acosh: x", floating_unary(acosh)},
      {"Arctanh math.atanh: x", floating_unary(atanh)},
      {"Deg2rad: x", floating_unary([](Tensor x) { return x * (std::numbers::pi / 180); })},
      {"Rad2deg: x", floating_unary([](Tensor x) { return x * (180 / std::numbers::pi); })},
      {"Erf math.erf: x", floating_unary(erf)},
      {"Erfc math.erfc: x", floating_unary(erfc)},
      {"Erfinv math.erfinv: x", floating_unary(erfinv)},
      {"math.ndtri: x", floating_unary(ndtri)},
      {"Lgamma math.lgamma: x", floating_unary(lgamma)},
      {"math.digamma: x", floating_unary(digamma)},
      {"I0 math.bessel_i0: x", floating_unary(bessel_i0)},
      {"math.bessel_i1: x", floating_unary(bessel_i1)},

      {"dtypes.complex: real imag", binary(complex)},
      {"Real math.real: x", unary([](Tensor x) { return is_complex(x.dtype()) ? real(x) : x; })},
      {"Imag math.imag: x", unary([](Tensor x) { return is_complex(x.dtype()) ? imag(x) : zeros_like(x); })},
      {"Conj Conjugate math.conj: x", unary([](Tensor x) { return is_complex(x.dtype()) ? conj(x) : x; })},
      {"Angle math.angle: x",
       floating_unary([](Tensor x) { return angle(cast(x, detail::complex_dtype(x.dtype()))); })},
  };
}

StoredOps activations() {
  return {
      {"Relu nn.relu: x", unary(relu)},
      {"ReLU: x negative_slope max_value threshold", rectified},
      {"Relu6 nn.relu6: x", floating_unary(relu6)},
      {"Sigmoid math.sigmoid: x", floating_unary(sigmoid)},
      {"LogSigmoid math.log_sigmoid: x", floating_unary(log_sigmoid)},
      {"HardSigmoid: x", floating_unary(hard_sigmoid)},
      {"SparseSigmoid: x", floating_unary(sparse_sigmoid)},
      {"Softplus math.softplus: x", floating_unary(softplus)},
      {"SparsePlus: x", floating_unary(sparse_plus)},
      {"Softsign nn.softsign: x", floating_unary(softsign)},
      {"Selu nn.selu: x", floating_unary(selu)},
      {"Mish: x", floating_unary(mish)},
      {"HardSilu: x", floating_unary(hard_silu)},
      {"HardTanh: x", floating_unary(hard_tanh)},
      {"TanhShrink: x", floating_unary(tanh_shrink)},
      {"Silu: x; nn.silu: features beta",
       [](In in) -> Outputs {
         const double beta = in[1].real(1);
         return beta == 1 ? silu(in.floating()) : in.floating() * sigmoid(in.floating() * beta);
       }},
      {"Gelu nn.gelu: x approximate",
       [](In in) -> Outputs { return gelu(in.floating(), {.approximate = in[1].flag(!in.is_tensorflow())}); }},
      {"Elu: x alpha; nn.elu: features", with_setting<elu>(1)},
      {"Celu: x alpha", with_setting<celu>(1)},
      {"LeakyRelu: x negative_slope; nn.leaky_relu: features alpha", with_setting<leaky_relu>(0.2)},
      {"HardShrink: x threshold", with_setting<hard_shrink>(0.5)},
      {"SoftShrink: x threshold", with_setting<soft_shrink>(0.5)},
      {"Squareplus: x b", with_setting<squareplus>(4)},
      {"Threshold: x threshold default_value",
       [](In in) -> Outputs { return threshold(in.floating(), in[1].real(), in[2].real()); }},
  };
}

StoredOps logic() {
  return {
      {"Equal math.equal: x y; __operators__.eq: self other", binary(equal)},
      {"NotEqual math.not_equal: x y; __operators__.ne: self other", binary(not_equal)},
      {"Less math.less: x y", binary(less)},
      {"LessEqual math.less_equal: x y", binary(less_equal)},
      {"Greater math.greater: x y", binary(greater)},
      {"GreaterEqual math.greater_equal: x y", binary(greater_equal)},
      {"Isclose: x1 x2 rtol atol !equal_nan", is_close},
      {"Isnan math.is_nan: x", floating_unary(isnan)},
      {"Isinf math.is_inf: x", floating_unary(isinf)},
      {"Isfinite math.is_finite: x", floating_unary(isfinite)},
      {"Signbit: x", floating_unary(signbit)},
      {"LogicalAnd math.logical_and: x y", logical(logical_and)},
      {"LogicalOr math.logical_or: x y", logical(logical_or)},
      {"LogicalXor math.logical_xor: x y", logical(logical_xor)},
      {"LogicalNot math.logical_not: x", unary([](Tensor x) { return !cast(x, boolean); })},
      {"BitwiseAnd bitwise.bitwise_and: x y", binary(bitwise_and)},
      {"BitwiseOr bitwise.bitwise_or: x y", binary(bitwise_or)},
      {"BitwiseXor bitwise.bitwise_xor: x y", binary(bitwise_xor)},
      {"BitwiseInvert BitwiseNot bitwise.invert: x", unary(bitwise_invert)},
      {"BitwiseLeftShift LeftShift bitwise.left_shift: x y", binary(bitwise_left_shift)},
      {"BitwiseRightShift RightShift bitwise.right_shift: x y", binary(bitwise_right_shift)},
  };
}

StoredOps conversions() {
  return {
      {"Cast Array cast: x dtype; ConvertToTensor: x dtype !sparse !ragged; convert_to_tensor: value dtype "
       "!dtype_hint; "
       "Copy identity: x",
       [](In in) -> Outputs { return in.cast_to(in.tensor(), 1); }},
      {"StopGradient stop_gradient: x", unary([](Tensor x) { return stop_gradient(x); })},
      {"ZerosLike: x dtype; zeros_like: input dtype !layout; compat.v1.zeros_like: tensor dtype optimize",
       [](In in) -> Outputs { return in.cast_to(zeros_like(in.tensor()), 1); }},
      {"OnesLike: x dtype; ones_like: input dtype !layout; compat.v1.ones_like: tensor dtype optimize",
       [](In in) -> Outputs { return in.cast_to(ones_like(in.tensor()), 1); }},
      {"FullLike: x fill_value dtype",
       [](In in) -> Outputs {
         const Tensor like = in.cast_to(zeros_like(in.tensor()), 2);
         return like + cast(in.tensor(1), like.dtype());
       }},
  };
}

}  // namespace

StoredOps elementwise_ops() { return joined({arithmetic(), functions(), activations(), logic(), conversions()}); }

}  // namespace tapegrad::importer::keras

// Ops on complex values, other than those that treat the two parts alike.
#include <numbers>
#include <numeric>

#include <tapegrad/ops/einsum.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/trigonometry.hpp>
#include <tapegrad/ops/view.hpp>

#include "import/math/complex_math.hpp"
#include "import/math/factorizations.hpp"
#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/cast.hpp"
#include "import/tensorflow/ops/integer_types.hpp"
#include "ops/matrices.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using namespace complex;

// Handlers for functions of one complex input, or of two.
template <class Function>
auto unary(Function /*function*/) {
  return [](Inputs in) { return Function{}(complex_input(in, 0)).value(); };
}

template <class Function>
auto binary(Function /*function*/) {
  return [](Inputs in) { return Function{}(complex_input(in, 0), complex_input(in, 1)).value(); };
}

template <Complex (*function)(const Complex&)>
constexpr auto of_one = [](Inputs in) { return function(complex_input(in, 0)).value(); };

template <Complex (*function)(const Complex&, const Complex&)>
constexpr auto of_two = [](Inputs in) { return function(complex_input(in, 0), complex_input(in, 1)).value(); };

// The handler of a circular function, as `hyperbolic(i z) / i`.
template <Complex (*hyperbolic)(const Complex&)>
constexpr auto circular = [](Inputs in) { return over_i(hyperbolic(times_i(complex_input(in, 0)))).value(); };

// The handler of a gradient op, from the slope of its function in terms of the function's result. Some of these
// ops conjugate that result, and the others are given it conjugated.
template <class Slope>
auto gradient_by(Slope /*slope*/) {
  return binary([](const Complex& y, const Complex& dy) { return multiply(dy, Slope{}(y)); });
}

Tensor magnitude(const Complex& z) { return hypot(z.real, z.imag); }
Tensor squared_magnitude(const Complex& z) { return square(z.real) + square(z.imag); }
Value as_complex(const Tensor& x) { return {x, constant(x, 0).imag}; }

Kernel bind_cast(const Node& node) {
  return [to_complex = is_complex(node.element_type("DstT")), convert = Cast(node)](Inputs in) -> Results {
    const Complex z = complex_input(in, 0);
    if (!to_complex) return convert(z.real);
    if (!in.value(0).is_complex()) return as_complex(convert(z.real));
    return Value(convert(z.real), convert(z.imag));
  };
}

Tensor shape_of(Inputs in, std::size_t index, DType dtype) {
  const Shape shape = complex_input(in, index).real.shape();
  return tensor(Integers(shape.begin(), shape.end()), dtype);
}

// The running product along `axis`.
Complex running_product(const Complex& z, std::int64_t axis, bool exclusive, bool reverse) {
  Complex rows = z.map([&](const Tensor& part) { return swapaxes(reverse ? flip(part, axis) : part, axis, 0); });
  if (z.real.size() == 0) return z;
  if (exclusive) {
    const Complex one = constant(slice(rows.real, range(0, 1)), 1);
    rows = {concatenate({one.real, slice(rows.real, range(0, -1))}),
            concatenate({one.imag, slice(rows.imag, range(0, -1))})};
  }
  return cumprod(rows).map([&](const Tensor& part) { return swapaxes(reverse ? flip(part, 0) : part, axis, 0); });
}

// The distinct axes that a reduction names in its second input.
Axes reduced_axes(Inputs in, const Tensor& x) {
  detail::AxisSet axes;
  for (const std::int64_t axis : in.integers(1)) axes.insert(detail::checked_axis("a reduction", x, axis));
  return axes.list();
}

Complex product_over(Complex z, const Axes& axes, bool keep) {
  if (z.real.size() == 0) return constant(sum(z.real, axes, KeepDims(keep)), 1);
  for (const std::int64_t axis : axes) {
    z = running_product(z, axis, false, false).map([&](const Tensor& part) {
      return detail::slice_axis(part, static_cast<int>(axis), range(-1, {}));
    });
  }
  return keep ? z : z.map([&](const Tensor& part) { return squeeze(part, axes); });
}

Complex transposed(const Complex& z) { return z.map(matrix_transpose); }

Complex matrices(Inputs in, std::size_t index, bool adjoint = false) {
  const Complex z = complex_input(in, index);
  detail::check_matrices("a function of matrices", z.real);
  return adjoint ? conjugate(transposed(z)) : z;
}

Complex contracted(const std::string& equation, Inputs in) {
  const Complex first = complex_input(in, 0);
  if (in.size() == 1) return first.map([&](const Tensor& part) { return einsum(equation, part); });
  return bilinear(first, complex_input(in, 1),
                  [&](const Tensor& a, const Tensor& b) { return einsum(equation, a, b); });
}

Value solution(const Complex& a, const Complex& b) { return from_blocks(solve(to_blocks(a), to_blocks(b))).value(); }

// Blocks whose lower triangle is that of the Hermitian matrices with the lower triangles of `z`.
Tensor hermitian_blocks(const Complex& z) { return to_blocks({z.real, tril(z.imag, -1) + triu(z.imag, 1)}); }

// Blocks have each eigenvalue and singular value twice. Only a function that treats the two alike has a derivative.
Tensor once_each(const Tensor& values) {
  return slice(values, ellipsis(), range(0, {}, 2)) * 0.5 + slice(values, ellipsis(), range(1, {}, 2)) * 0.5;
}

Value omitted(const Tensor& like) { return as_complex(zeros({0}, like.dtype())); }

Complex direction(const Complex& z) {
  return z.map([size = magnitude(z)](const Tensor& part) { return stop_gradient(divide_no_nan(part, size)); });
}

Complex product_of(const std::vector<Complex>& factors) {
  return std::accumulate(factors.begin() + 1, factors.end(), factors.front(), complex::multiply);
}

Results log_determinant(const Complex& a) {
  std::vector<Complex> factors = determinant_factors(a);
  Tensor logarithm = zeros_like(factors.front().real);
  for (Complex& factor : factors) {
    logarithm += log(magnitude(factor));
    factor = direction(factor);
  }
  return {product_of(factors).value(), as_complex(logarithm)};
}

}  // namespace

Handlers complex_handlers() {
  Handlers handlers{
      {"Complex",
       [](Inputs in) {
         detail::check_same_dtype("complex", in[0], in[1]);
         const std::vector<Tensor> parts = broadcast_arrays({in[0], in[1]});
         return Value(parts[0], parts[1]);
       }},
      // The imaginary part of a variable is the next variable.
      {"ReadVariableOp",
       [](Inputs in) {
         const std::span parts = in.variables().subspan(in.object<Handle>(0).index);
         if (parts.size() < 2 || parts[0].shape() != parts[1].shape()) throw ValueError("the variable is not complex.");
         return Value(parts[0].value(), parts[1].value());
       },
       {.effect = Effect::reads}},
      {"Real", [](Inputs in) { return complex_input(in, 0).real; }},
      {"Imag", [](Inputs in) { return complex_input(in, 0).imag; }},
      {"ComplexAbs", [](Inputs in) { return magnitude(complex_input(in, 0)); }},
      {"Angle",
       [](Inputs in) {
         const Complex z = complex_input(in, 0);
         return atan2(z.imag, z.real);
       }},
      {"Conj", of_one<conjugate>},
      {"Cast", [](const Node& node) { return bind_cast(node); }},

      {"Shape ShapeN",
       [](const Node& node) {
         return [dtype = node.dtype("out_type", int32)](Inputs in) {
           Results shapes;
           for (std::size_t index = 0; index < in.size(); ++index) shapes.push_back(shape_of(in, index, dtype));
           return shapes;
         };
       },
       {.shape_only = true}},
      {"Size",
       [](const Node& node) {
         return [dtype = node.dtype("out_type", int32)](Inputs in) {
           return tensor(complex_input(in, 0).real.size(), dtype);
         };
       },
       {.shape_only = true}},
      {"Rank", [](Inputs in) { return tensor(complex_input(in, 0).real.rank(), int32); }, {.shape_only = true}},
      {"ZerosLike", unary([](const Complex& z) { return constant(z.real, 0); }), {.shape_only = true}},
      {"OnesLike", unary([](const Complex& z) { return constant(z.real, 1); }), {.shape_only = true}},
      {"ConjugateTranspose",
       [](Inputs in) {
         return conjugate(complex_input(in, 0))
             .map([&](const Tensor& part) { return transpose(part, in.axes(1)); })
             .value();
       }},

      {"Equal", [](Inputs in) { return equal(complex_input(in, 0), complex_input(in, 1)); }},
      {"NotEqual", [](Inputs in) { return !equal(complex_input(in, 0), complex_input(in, 1)); }},

      {"Mul", of_two<multiply>},
      {"RealDiv Div", of_two<divide>},
      {"MulNoNan", binary([](const Complex& a, const Complex& b) { return unless_zero(b, multiply(a, b)); })},
      {"DivNoNan", binary([](const Complex& a, const Complex& b) { return unless_zero(b, divide(a, b)); })},
      {"Xdivy", binary([](const Complex& a, const Complex& b) { return unless_zero(a, divide(a, b)); })},
      {"Xlogy", binary([](const Complex& a, const Complex& b) { return unless_zero(a, multiply(a, log(b))); })},
      {"Xlog1py", binary([](const Complex& a, const Complex& b) { return unless_zero(a, multiply(a, log1p(b))); })},
      {"SquaredDifference",
       [](Inputs in) { return as_complex(squared_magnitude(subtract(complex_input(in, 0), complex_input(in, 1)))); }},
      {"Reciprocal Inv", of_one<reciprocal>},
      {"Square", of_one<square>},
      {"Sign", of_one<direction>},

      {"Sqrt", of_one<sqrt>},
      {"Rsqrt", unary([](const Complex& z) { return reciprocal(sqrt(z)); })},
      {"Exp", of_one<exp>},
      {"Expm1", of_one<expm1>},
      {"Log", of_one<log>},
      {"Log1p", of_one<log1p>},
      {"Pow", of_two<pow>},
      {"Sigmoid", unary([](const Complex& z) { return shift(scale(tanh(scale(z, 0.5)), 0.5), 0.5); })},
      {"Sinh", of_one<sinh>},
      {"Cosh", of_one<cosh>},
      {"Tanh", of_one<tanh>},
      {"Asinh", of_one<asinh>},
      {"Acosh", of_one<acosh>},
      {"Atanh", of_one<atanh>},
      {"Sin", circular<sinh>},
      {"Cos", unary([](const Complex& z) { return cosh(times_i(z)); })},
      {"Tan", circular<tanh>},
      {"Asin", circular<asinh>},
      {"Acos", unary([](const Complex& z) { return shift(times_i(asinh(times_i(z))), std::numbers::pi / 2); })},
      {"Atan", circular<atanh>},

      {"ReciprocalGrad InvGrad", gradient_by([](const Complex& y) { return scale(square(conjugate(y)), -1); })},
      {"SqrtGrad", gradient_by([](const Complex& y) { return scale(reciprocal(conjugate(y)), 0.5); })},
      {"RsqrtGrad", gradient_by([](const Complex& y) { return scale(conjugate(multiply(square(y), y)), -0.5); })},
      {"SigmoidGrad", gradient_by([](const Complex& y) { return subtract(y, square(y)); })},
      {"TanhGrad", gradient_by([](const Complex& y) { return shift(scale(square(y), -1), 1); })},

      {"Prod",
       [](const Node& node) {
         return [keep = node.flag("keep_dims", false)](Inputs in) {
           const Complex z = complex_input(in, 0);
           return product_over(z, reduced_axes(in, z.real), keep).value();
         };
       }},
      {"Cumprod",
       [](const Node& node) {
         return [exclusive = node.flag("exclusive", false), reverse = node.flag("reverse", false)](Inputs in) {
           return running_product(complex_input(in, 0), in.integer(1), exclusive, reverse).value();
         };
       }},
      {"EuclideanNorm",
       [](const Node& node) {
         return [keep = KeepDims(node.flag("keep_dims", false))](Inputs in) {
           const Complex z = complex_input(in, 0);
           return as_complex(sqrt(sum(squared_magnitude(z), reduced_axes(in, z.real), keep)));
         };
       }},

      {"MatMul",
       [](const Node& node) {
         return [turn_a = node.flag("transpose_a", false), turn_b = node.flag("transpose_b", false)](Inputs in) {
           const Complex a = matrices(in, 0);
           const Complex b = matrices(in, 1);
           return bilinear(turn_a ? transposed(a) : a, turn_b ? transposed(b) : b, matmul).value();
         };
       }},
      {"BatchMatMul BatchMatMulV2 BatchMatMulV3",
       [](const Node& node) {
         return [adjoint_a = node.flag("adj_x", false), adjoint_b = node.flag("adj_y", false)](Inputs in) {
           return bilinear(matrices(in, 0, adjoint_a), matrices(in, 1, adjoint_b), matmul).value();
         };
       }},
      {"Einsum",
       [](const Node& node) {
         return [equation = node.text("equation")](Inputs in) { return contracted(equation, in).value(); };
       }},
      {"MatrixInverse",
       [](const Node& node) {
         return [adjoint = node.flag("adjoint", false)](Inputs in) {
           return from_blocks(inv(to_blocks(matrices(in, 0, adjoint)))).value();
         };
       }},
      {"MatrixSolve",
       [](const Node& node) {
         return [adjoint = node.flag("adjoint", false)](Inputs in) {
           return solution(matrices(in, 0, adjoint), matrices(in, 1));
         };
       }},
      {"MatrixTriangularSolve",
       [](const Node& node) {
         return [lower = node.flag("lower", true), adjoint = node.flag("adjoint", false)](Inputs in) {
           const auto triangle = [&](const Tensor& part) { return lower != adjoint ? tril(part) : triu(part); };
           return solution(matrices(in, 0, adjoint).map(triangle), matrices(in, 1));
         };
       }},
      {"MatrixSquareRoot", unary([](const Complex& z) { return from_blocks(matrix_square_root(to_blocks(z))); })},
      {"MatrixDeterminant", unary([](const Complex& z) { return product_of(determinant_factors(z)); })},
      {"LogMatrixDeterminant",
       [](Inputs in) { return log_determinant(complex_input(in, 0)); },
       {.outputs = "sign log_abs_determinant"}},
      {"Cholesky", unary([](const Complex& z) { return from_blocks(cholesky_of_lower(hermitian_blocks(z))); })},
      {"SelfAdjointEigV2",
       [](const Node& node) {
         if (node.flag("compute_v", true)) unsupported("with complex eigenvectors");
         return [](Inputs in) -> Results {
           const Tensor values = once_each(eigvalsh(mirrored_lower(hermitian_blocks(matrices(in, 0)))));
           return {as_complex(values), omitted(values)};
         };
       },
       {.outputs = "e v"}},
      {"Svd",
       [](const Node& node) {
         if (node.flag("compute_uv", true)) unsupported("with complex singular vectors");
         return [](Inputs in) -> Results {
           const Tensor values = once_each(svdvals(to_blocks(matrices(in, 0))));
           return {as_complex(values), omitted(values), omitted(values)};
         };
       },
       {.outputs = "s u v"}},
  };
  // These families take complex values as they are.
  for (const Handlers& family : {fourier_handlers(), list_handlers()}) {
    handlers.insert(handlers.end(), family.begin(), family.end());
  }
  return handlers;
}

}  // namespace tapegrad::importer::tensorflow

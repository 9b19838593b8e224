// Arithmetic, comparisons, logic, casts and elementary functions at each element.
#include <tapegrad/ops/arithmetic.hpp>

#include <algorithm>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/rounding.hpp>
#include <tapegrad/ops/trigonometry.hpp>
#include <tapegrad/ops/view.hpp>

#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/cast.hpp"
#include "import/tensorflow/ops/containers.hpp"
#include "import/tensorflow/ops/integer_types.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

// Handlers that hand their inputs to one function.
template <Tensor (*Function)(Tensor)>
constexpr auto unary = [](Inputs in) { return Function(in.take(0)); };
template <auto Function>
constexpr auto binary = [](Inputs in) { return Function(in.take(0), in.take(1)); };

// The same with the care that integer types need.
template <auto Handle>
constexpr auto wraps = [](const Node& node) { return wrapping(node, Handle); };
template <auto Function>
constexpr auto orders = [](const Node& node) { return ordering(node, 2, binary<Function>); };

Tensor total(Inputs in) {
  Tensor result = in.take(0);
  for (std::size_t index = 1; index < in.size(); ++index) result += in.take(index);
  return result;
}

Value total_of_containers(Inputs in) {
  Value result = in.value(0);
  for (std::size_t index = 1; index < in.size(); ++index) result = sum_of(result, in.value(index));
  return result;
}

Tensor squared_difference(const Operand& a, const Operand& b) { return square(subtract(a, b)); }

Tensor quotient(Tensor a, Tensor b) {
  return is_floating(a.dtype()) ? std::move(a) / std::move(b) : truncated_quotient(a, b);
}

Tensor whole_quotient(Tensor a, Tensor b) { return trunc(quotient(std::move(a), std::move(b))); }

// TensorFlow rounds the floating quotient first, so 1 // 0.1 is 10 and not Python's 9.
Tensor floored_quotient(const Tensor& a, const Tensor& b) {
  return is_floating(a.dtype()) ? floor(a / b) : floor_divide(a, b);
}

// Zero wherever `b` is. Choosing a plain 0 there would lose the slope by `b`.
Tensor multiply_no_nan(const Tensor& a, const Tensor& b) { return where(b == 0, absorbing_multiply(a, b), a * b); }

bool can_broadcast(const Tensor& a, const Tensor& b) {
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    if (a.shape()[axis] != b.shape()[axis] && a.shape()[axis] != 1 && b.shape()[axis] != 1) return false;
  }
  return true;
}

// Python's == and != ask for a single answer, and no error, if the shapes do not go together.
template <bool Equal>
constexpr auto equality = [](const Node& node) {
  return [strict = node.flag("incompatible_shape_error", true)](Inputs in) {
    if (!strict && !can_broadcast(in[0], in[1])) return tensor(!Equal);
    return Equal ? in[0] == in[1] : in[0] != in[1];
  };
};

// The first version lets a vector choose among the rows of its operands.
Tensor select_rows(Inputs in) {
  Tensor condition = in[0];
  if (condition.rank() == 1 && in[1].rank() > 1) {
    Shape column = condition.shape();
    while (column.size() < in[1].shape().size()) column.push_back(1);
    condition = reshape(condition, column);
  }
  return where(condition, in.take(1), in.take(2));
}

Tensor shift_count(const Tensor& count, ElementType type) { return clip(count, 0, std::max(bits_of(type) - 1, 0)); }

Tensor population_count(const Tensor& x, int bits) {
  const Tensor places = arange(bits, x.dtype());
  return reshape(cast(sum(bitwise_right_shift(reshape(x, {x.size(), 1}), places) & 1, 1), uint8), x.shape());
}

}  // namespace

Handlers arithmetic_handlers() {
  return {
      {"Add AddV2", wraps<binary<add>>, {.partwise = true}},
      {"AddN AccumulateNV2",
       [](const Node& node) -> Kernel {
         if (operand_type(node) == ElementType::variant) return total_of_containers;
         return wrapping(node, total);
       },
       {.partwise = true}},
      {"Sub", wraps<binary<subtract>>, {.partwise = true}},
      {"Neg", wraps<unary<negative>>, {.partwise = true}},
      {"Mul", wraps<binary<multiply>>},
      {"Square", wraps<unary<square>>},
      {"SquaredDifference", wraps<binary<squared_difference>>},
      {"Pow", wraps<binary<pow>>},
      {"Abs", wraps<unary<abs>>},
      {"Sign", unary<sign>},
      {"Reciprocal Inv", unary<reciprocal>},
      {"RealDiv Div", orders<quotient>},
      {"TruncateDiv", orders<whole_quotient>},
      {"FloorDiv", orders<floored_quotient>},
      {"FloorMod", orders<remainder>},
      {"TruncateMod Mod", orders<truncated_remainder>},
      {"Maximum", orders<maximum>},
      {"Minimum", orders<minimum>},
      {"ClipByValue",
       [](const Node& node) {
         return ordering(node, 3, [](Inputs in) { return maximum(minimum(in.take(0), in[2]), in[1]); });
       }},
      {"NextAfter", binary<nextafter>},

      {"DivNoNan", binary<divide_no_nan>},
      {"MulNoNan", binary<multiply_no_nan>},
      {"Xdivy", [](Inputs in) { return where(in[0] == 0, 0, in[0] / in[1]); }},
      {"Xlogy", [](Inputs in) { return multiply_no_nan(log(in[1]), in[0]); }},
      {"Xlog1py", [](Inputs in) { return multiply_no_nan(log1p(in[1]), in[0]); }},

      {"Floor", unary<floor>},
      {"Ceil", unary<ceil>},
      {"Round Rint", unary<round>},
      {"Cast", [](const Node& node) { return [convert = Cast(node)](Inputs in) { return convert(in.take(0)); }; }},

      {"Exp", unary<exp>},
      {"Expm1", unary<expm1>},
      {"Log", unary<log>},
      {"Log1p", unary<log1p>},
      {"Sqrt", unary<sqrt>},
      {"Rsqrt", unary<rsqrt>},
      {"Sigmoid", [](Inputs in) { return sigmoid(in.take(0)); }},
      {"Sin", unary<sin>},
      {"Cos", unary<cos>},
      {"Tan", unary<tan>},
      {"Asin", unary<asin>},
      {"Acos", unary<acos>},
      {"Atan", unary<atan>},
      {"Atan2", binary<atan2>},
      {"Sinh", unary<sinh>},
      {"Cosh", unary<cosh>},
      {"Tanh", unary<tanh>},
      {"Asinh", unary<asinh>},
      {"Acosh", unary<acosh>},
      {"Atanh", unary<atanh>},

      {"Equal", equality<true>},
      {"NotEqual", equality<false>},
      {"Less", orders<less>},
      {"LessEqual", orders<less_equal>},
      {"Greater", orders<greater>},
      {"GreaterEqual", orders<greater_equal>},
      {"ApproximateEqual",
       [](const Node& node) {
         return [tolerance = node.real("tolerance", 1e-5)](Inputs in) { return abs(in[0] - in[1]) <= tolerance; };
       }},
      {"IsNan", unary<isnan>},
      {"IsInf", unary<isinf>},
      {"IsFinite", unary<isfinite>},
      {"LogicalAnd", binary<logical_and>},
      {"LogicalOr", binary<logical_or>},
      {"LogicalNot", unary<logical_not>},
      {"Select", [](Inputs in) { return select_rows(in); }, {.partwise = true}},
      {"SelectV2", [](Inputs in) { return where(in[0], in.take(1), in.take(2)); }, {.partwise = true}},

      {"BitwiseAnd", binary<bitwise_and>},
      {"BitwiseOr", binary<bitwise_or>},
      {"BitwiseXor", binary<bitwise_xor>},
      {"Invert", wraps<unary<bitwise_invert>>},
      {"LeftShift",
       [](const Node& node) {
         return wrapping(node, [type = operand_type(node)](Inputs in) {
           return bitwise_left_shift(in[0], shift_count(in[1], type));
         });
       }},
      {"RightShift",
       [](const Node& node) {
         return [type = operand_type(node)](Inputs in) { return shifted_right(in[0], shift_count(in[1], type), type); };
       }},
      {"PopulationCount",
       [](const Node& node) {
         return [bits = bits_of(operand_type(node))](Inputs in) { return population_count(in[0], bits); };
       }},
  };
}

}  // namespace tapegrad::importer::tensorflow

// Integers and small floating numbers that stand for `(number - zero point) * scale`. They have no derivatives, but
// scales do.
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/rounding.hpp>

#include "import/math/integer_types.hpp"
#include "import/math/rearranging.hpp"
#include "import/onnx/hidden_types.hpp"
#include "import/onnx/op_table.hpp"
#include "import/onnx/ops/conversion.hpp"
#include "import/onnx/small_types.hpp"
#include "ops/op.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;
using detail::with_shape;

constexpr Traits converts{.narrow = Narrow::widened, .settings = ~1U};

// How scales and zero points are shared: one for all, one for each slice along `axis`, or one for each block of those.
class Granularity {
 public:
  explicit Granularity(const Node& node) : axis_(node.integer("axis", 1)), block_(node.integer("block_size", 0)) {}

  // `numbers` in a shape that broadcasts to that of `x`.
  Tensor spread(const Tensor& numbers, const Tensor& x) const {
    if (numbers.size() == 1) return with_shape(numbers, {});
    const int axis = detail::checked_axis("quantization", x, axis_);
    const std::int64_t length = x.shape()[axis];
    const Shape expected =
        block_ > 0 ? detail::with_length(x.shape(), axis, length / block_ + (length % block_ != 0)) : Shape{length};
    if (numbers.shape() != expected) {
      fail<ShapeError>("quantization", "the scales and zero points of ", x, " along axis ", axis, " need the shape ",
                       expected, ", not ", numbers.shape(), ".");
    }
    return block_ > 0 ? take(numbers, floor_divide(arange(length, int64), block_), axis) : along(numbers, x, axis);
  }

 private:
  std::int64_t axis_, block_;
};

// The type of a quantized result, which is that of its zero point.
ElementType quantized_type(const Node& node, std::size_t zero_point) {
  using enum ElementType;
  const ElementType type = narrow_input(node, zero_point).value_or(node.element_type("output_dtype", uint8));
  if (type != uint8 && type != int8 && type != uint16 && type != int16) {
    unsupported(detail::message("to ", name_of(type)));
  }
  return type;
}

// `steps` rounded, counted from the zero point if there is one, and saturated to `type`, or to the `small` one in it.
Tensor quantized(Tensor steps, const Tensor& zero_point, ElementType type, const SmallType* small = nullptr) {
  const DType dtype = *dtype_for(type);
  const int count = 1 << (small ? small->bits : bits_of(type));
  const int least = type == ElementType::int8 || type == ElementType::int16 ? -count / 2 : 0;
  steps = round(std::move(steps));
  if (zero_point.defined()) {
    if (zero_point.dtype() != dtype) {
      fail<DTypeError>("quantization", "the zero point ", zero_point, " is not ", name_of(type), ".");
    }
    steps += cast(zero_point, steps.dtype());
  }
  return unchecked_cast(clip(std::move(steps), least, least + count - 1), dtype);
}

// `x / scale`, in the type of the scale unless another is given.
Tensor steps_of(const Tensor& x, const Tensor& scale, std::optional<ElementType> precision) {
  if (!precision) return cast(x, scale.dtype()) / scale;
  return cast_to(*precision, cast_to(*precision, x) / cast_to(*precision, scale));
}

Kernel bind_quantize(const Node& node) {
  const auto precision = node.has("precision") ? std::optional(node.element_type("precision")) : std::nullopt;
  if (precision && !is_floating(*dtype_for(*precision)))
    unsupported(detail::message("with the precision ", name_of(*precision)));
  const SmallType* small = small_type_of(hidden_output(node));
  const auto rounding = small && small->is_floating() ? std::optional(SmallRounding(node, *small)) : std::nullopt;
  const ElementType type = small ? small->carrier : quantized_type(node, 2);
  return [granularity = Granularity(node), precision, small, rounding, type](Inputs in) {
    Tensor steps = steps_of(in[0], granularity.spread(in[1], in[0]), precision);
    const Tensor zero_point = in.has(2) ? granularity.spread(in[2], in[0]) : Tensor();
    if (!rounding) return quantized(std::move(steps), zero_point, type, small);
    return (*rounding)(zero_point.defined() ? steps + cast(zero_point, steps.dtype()) : steps);
  };
}

Kernel bind_dequantize(const Node& node) {
  const auto type = node.has("output_dtype") ? std::optional(node.element_type("output_dtype")) : std::nullopt;
  if (type && !is_floating(*dtype_for(*type))) unsupported(detail::message("to ", name_of(*type)));
  return
      [granularity = Granularity(node), type, is_small = small_type_of(hidden_input(node, 0)) != nullptr](Inputs in) {
        const Tensor& x = in[0];
        if (!is_small) detail::check_integer("DequantizeLinear", "the data", x);
        const DType dtype = type ? *dtype_for(*type) : in[1].dtype();
        Tensor steps = cast(x, dtype);
        if (in.has(2)) steps -= cast(granularity.spread(in[2], x), dtype);
        const Tensor scale = granularity.spread(in[1], x);
        if (!type) return std::move(steps) * scale;
        return cast_to(*type, std::move(steps) * cast(scale, dtype));
      };
}

// The 256 levels span the elements and zero.
Results quantized_to_own_range(const Tensor& x) {
  const Tensor values = x.size() > 0 ? x : zeros({}, x.dtype());
  const Tensor least = minimum(min(values), 0);
  const Tensor span = maximum(max(values), 0) - least;
  const Tensor scale = where(span > 0, span / 255, 1);
  const Tensor zero_point = quantized(-least / scale, {}, ElementType::uint8);
  return {quantized(x / scale, zero_point, ElementType::uint8), scale, zero_point};
}

// A vector that goes with the left factor has a number for each row.
Tensor by_row(const Tensor& numbers) {
  if (numbers.size() == 1) return with_shape(numbers, {});
  return numbers.rank() == 1 ? expand_dims(numbers, 1) : numbers;
}

Tensor by_column(const Tensor& numbers) { return numbers.size() == 1 ? with_shape(numbers, {}) : numbers; }

// The exact product, in float64, whose kernel is the fast one.
Tensor centered_product(Inputs in, std::size_t a_zero, std::size_t b_index, std::size_t b_zero) {
  Tensor a = cast(in[0], float64);
  Tensor b = cast(in[b_index], float64);
  if (in.has(a_zero)) a -= cast(by_row(in[a_zero]), float64);
  if (in.has(b_zero)) b -= cast(by_column(in[b_zero]), float64);
  return matmul(a, b);
}

}  // namespace

Handlers quantization_handlers() {
  return {
      {"QuantizeLinear", [](const Node& node) { return bind_quantize(node); }, converts},
      {"DequantizeLinear", [](const Node& node) { return bind_dequantize(node); }, converts},
      {"DynamicQuantizeLinear", [](Inputs in) { return quantized_to_own_range(in[0]); }},
      {"MatMulInteger", [](Inputs in) { return unchecked_cast(cast(centered_product(in, 2, 1, 3), int64), int32); },
       converts},
      {"QLinearMatMul",
       [](const Node& node) {
         return [type = quantized_type(node, 7)](Inputs in) {
           const Tensor scale = by_row(in[1]) * by_column(in[4]) / by_row(in[6]);
           return quantized(cast(centered_product(in, 2, 3, 5), scale.dtype()) * scale, by_row(in[7]), type);
         };
       },
       converts},
  };
}

}  // namespace tapegrad::importer::onnx

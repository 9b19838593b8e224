// Casts between element types.
#include "import/onnx/ops/conversion.hpp"

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/bitwise.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/reduction.hpp>

#include "core/fail.hpp"
#include "import/files/stored_elements.hpp"
#include "import/math/short_floats.hpp"
#include "import/onnx/ops/operand_types.hpp"
#include "import/onnx/small_types.hpp"
#include "import/passes/float64.hpp"
#include "ops/value_checks.hpp"

namespace tapegrad::importer::onnx {
namespace {

// ONNX's conformance data truncates before opset 19, where onnxruntime rounds.
void check_rounding(const Node& node, ElementType to) {
  if (to == ElementType::bfloat16 && opset_of(node) < 19) unsupported("to bfloat16 before opset 19");
}

}  // namespace

Tensor cast_to(ElementType to, Tensor x, ElementType narrow) {
  const ElementType from = type_of(x, narrow);
  if (!is_half(to)) return converted(std::move(x), from, to);
  if (!is_floating(x.dtype())) x = converted(std::move(x), from, ElementType::float64);
  return cast(rounded_to(to, x), float32);
}

namespace {

// Integers wrap, as they do into any other integer type. What a floating number out of range gives is undefined.
Kernel bind_cast_to_small(const Node& node, const SmallType& to) {
  const ElementType narrow = narrow_type(node);
  if (to.is_floating()) {
    return [narrow, rounding = SmallRounding(node, to)](Inputs in) {
      return rounding(cast_to(ElementType::float64, in[0], narrow));
    };
  }
  return [narrow, &to](Inputs in) {
    const int count = 1 << to.bits, least = to.carrier == ElementType::int8 ? -count / 2 : 0;
    if (is_floating(in[0].dtype()) && detail::is_violated(!(in[0] > least - 1 && in[0] < least + count))) {
      unsupported(detail::message("Cast to ", to.name,
                                  " is unsupported for a floating number outside its range, since ",
                                  "runtimes disagree on the result. Clip it first."));
    }
    return cast(((cast_to(ElementType::int64, in[0], narrow) - least) & (count - 1)) + least, *dtype_for(to.carrier));
  };
}

Kernel bind_cast(const Node& node) {
  if (const SmallType* small = small_type_of(stated_result(node))) return bind_cast_to_small(node, *small);
  const ElementType to = node.element_type("to");
  if (!dtype_for(to) || is_complex(to)) unsupported(detail::message("to ", name_of(to)));
  check_rounding(node, to);
  return [to, narrow = narrow_type(node)](Inputs in) { return cast_to(to, in.take(0), narrow); };
}

Kernel bind_cast_like(const Node& node) {
  if (const SmallType* small = small_type_of(hidden_input(node, 1))) return bind_cast_to_small(node, *small);
  const ElementType stated = node.has("#like") ? node.element_type("#like") : ElementType::other;
  const ElementType target = is_half(stated) ? stated : narrow_input(node, 1).value_or(ElementType::other);
  check_rounding(node, target);
  return [narrow = narrow_type(node), target](Inputs in) {
    const ElementType to = type_of(in[1], target);
    return cast_to(to, in.take(0), narrow);
  };
}

// A float32 tensor may hold either of the 16-bit floating types, whose bits it therefore does not tell.
Kernel bind_bit_cast(const Node& node) {
  return [to = type_in_file(node, "to"), narrow = narrow_type(node), floating = default_floating(node)](Inputs in) {
    const bool was_widened = in[0].dtype() == floating && stored_size(to) < sizeof(double);
    const Tensor x = was_widened ? cast(in[0], float32) : in[0];
    const ElementType from = type_of(x, narrow);
    if (from == ElementType::float32 && stored_size(to) == 2)
      unsupported("BitCast from float16 or bfloat16 is unsupported, since they are computed as float32.");
    if (stored_size(from) != stored_size(to))
      detail::fail<DTypeError>("BitCast", name_of(from), " and ", name_of(to), " differ in width.");
    if (from == to) return in[0];
    const auto copy = [&](std::span<std::byte> bytes) { encode_elements(x, stored_size(to), bytes); };
    return decode_elements(to, x.shape(), copy).tensor;
  };
}

}  // namespace

Handlers conversion_handlers() {
  return {
      {"Cast", [](const Node& node) { return bind_cast(node); }, {.narrow = Narrow::widened}},
      {"BitCast", [](const Node& node) { return bind_bit_cast(node); }, {.narrow = Narrow::widened, .settings = 0b1}},
      {"CastLike",
       [](const Node& node) { return bind_cast_like(node); },
       {.narrow = Narrow::widened, .settings = 0b10}},
  };
}

}  // namespace tapegrad::importer::onnx

// Casts between element types.
#include "import/onnx/ops/conversion.hpp"

#include <tapegrad/ops/conversion.hpp>

#include "core/fail.hpp"
#include "import/math/short_floats.hpp"
#include "import/onnx/ops/operand_types.hpp"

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

Kernel bind_cast(const Node& node) {
  const ElementType to = node.element_type("to");
  if (!dtype_for(to) || is_complex(to)) unsupported(detail::message("to ", name_of(to)));
  check_rounding(node, to);
  return [to, narrow = narrow_type(node)](Inputs in) { return cast_to(to, in.take(0), narrow); };
}

Kernel bind_cast_like(const Node& node) {
  const ElementType stated = node.has("#like") ? node.element_type("#like") : ElementType::other;
  const ElementType target = is_half(stated) ? stated : narrow_input(node, 1).value_or(ElementType::other);
  check_rounding(node, target);
  return [narrow = narrow_type(node), target](Inputs in) {
    const ElementType to = type_of(in[1], target);
    return cast_to(to, in.take(0), narrow);
  };
}

}  // namespace

Handlers conversion_handlers() {
  return {
      {"Cast", [](const Node& node) { return bind_cast(node); }, {.narrow = Narrow::widened}},
      {"CastLike",
       [](const Node& node) { return bind_cast_like(node); },
       {.narrow = Narrow::widened, .settings = 0b10}},
  };
}

}  // namespace tapegrad::importer::onnx

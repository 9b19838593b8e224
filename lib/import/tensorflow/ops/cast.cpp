#include "import/tensorflow/ops/cast.hpp"

#include "core/fail.hpp"
#include "import/graph/kernel.hpp"
#include "import/math/integer_types.hpp"
#include "import/math/short_floats.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

// The casts for which TensorFlow heeds `Truncate`.
bool can_truncate(ElementType from, ElementType to) {
  if (from == ElementType::float32) return is_half(to);
  if (from != ElementType::float64 && from != ElementType::complex128) return false;
  return to == ElementType::float16 || to == ElementType::float32 || to == ElementType::complex64;
}

}  // namespace

Cast::Cast(const Node& node)
    : from_(node.element_type("SrcT")),
      to_(node.element_type("DstT")),
      truncates_(node.flag("Truncate", false) && can_truncate(from_, to_)) {
  if (!dtype_for(from_) || !dtype_for(to_)) unsupported(detail::message("from ", name_of(from_), " to ", name_of(to_)));
}

// TensorFlow reaches 16 bits by way of float32, and so may round twice.
Tensor Cast::operator()(Tensor x) const {
  if (truncates_) x = truncated_to(to_, x);
  x = converted(std::move(x), from_, to_);
  return is_half(to_) ? rounded_to(to_, x) : x;
}

}  // namespace tapegrad::importer::tensorflow

#include "io/stored_type.hpp"

#include "core/block.hpp"
#include "core/fail.hpp"

namespace tapegrad::detail {

std::string widen(const Tensor& x, const StoredType& type) {
  if (type.widen) type.widen(data_of(x), static_cast<std::size_t>(x.size()));
  if (!type.may_overflow) return {};
  const auto* elements = data_of<std::int64_t>(x);
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (elements[i] < 0) {
      return message("element ", i, " is ", static_cast<std::uint64_t>(elements[i]), ", which int64 cannot hold");
    }
  }
  return {};
}

}  // namespace tapegrad::detail

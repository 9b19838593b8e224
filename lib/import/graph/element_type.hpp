// How the element types of files map to dtypes.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <tapegrad/import/attributes.hpp>

namespace tapegrad::importer {

using detail::ElementType;

std::string_view name_of(ElementType type);

/// The dtype in which `type` is computed: the next wider if it has none of its own, or that of the parts of a complex
/// number. Types that are not numbers have none.
std::optional<DType> dtype_for(ElementType type);

constexpr bool is_complex(ElementType type) {
  return type == ElementType::complex64 || type == ElementType::complex128;
}

/// The bytes that an element takes in a file, or 0 if it is not a number.
std::size_t stored_size(ElementType type);

}  // namespace tapegrad::importer

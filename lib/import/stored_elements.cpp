#include "import/stored_elements.hpp"

#include <bit>
#include <cstdint>
#include <cstring>

#include "core/block.hpp"
#include "core/fail.hpp"
#include "kernel/copy.hpp"

namespace tapegrad::importer {
namespace {

constexpr std::string_view op = "load_model";

float from_float16(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t exponent = bits >> 10 & 0x1FU;
  const std::uint32_t fraction = bits & 0x3FFU;
  if (exponent == 0) return static_cast<float>(fraction) * (sign != 0 ? -0x1p-24F : 0x1p-24F);
  return std::bit_cast<float>(sign | (exponent == 0x1F ? 0xFF : exponent + 127 - 15) << 23 | fraction << 13);
}

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

// Going backwards, no element is overwritten before it is read.
template <class Narrow>
void widen_in_place(const Tensor& x, auto convert) {
  std::byte* bytes = detail::data_of(x);
  for (auto i = static_cast<std::size_t>(x.size()); i-- > 0;) {
    Narrow narrow{};
    std::memcpy(&narrow, bytes + i * sizeof narrow, sizeof narrow);
    const auto wide = convert(narrow);
    std::memcpy(bytes + i * sizeof wide, &wide, sizeof wide);
  }
}

void widen(const Tensor& x, ElementType type) {
  const auto to_int32 = [](std::int32_t value) { return value; };
  switch (type) {
    case ElementType::float16:
      return widen_in_place<std::uint16_t>(x, from_float16);
    case ElementType::bfloat16:
      return widen_in_place<std::uint16_t>(x, from_bfloat16);
    case ElementType::int8:
      return widen_in_place<std::int8_t>(x, to_int32);
    case ElementType::int16:
      return widen_in_place<std::int16_t>(x, to_int32);
    case ElementType::uint16:
      return widen_in_place<std::uint16_t>(x, to_int32);
    case ElementType::uint32:
      return widen_in_place<std::uint32_t>(x, [](std::int64_t value) { return value; });
    case ElementType::boolean:
      return widen_in_place<std::uint8_t>(x, [](std::uint8_t value) { return value != 0; });
    default:
      return;
  }
}

// The real or the imaginary parts of interleaved `pairs`.
Tensor part_of(const Tensor& pairs, const Shape& shape, std::int64_t offset) {
  detail::Strides strides = detail::row_major_strides(shape);
  for (std::int64_t& stride : strides) stride *= 2;
  const Tensor view = detail::make_view(pairs, shape, strides, pairs.size() == 0 ? 0 : offset);
  return kernel::on_device(op, kernel::copy(op, view, view.dtype()), default_device());
}

}  // namespace

Value decode_elements(ElementType type, const Shape& shape, const std::function<void(std::span<std::byte>)>& fill) {
  const std::optional<DType> dtype = dtype_for(type);
  if (!dtype) detail::fail<DTypeError>(op, "no tensor can hold elements of type ", name_of(type), ".");
  const std::int64_t size = detail::checked_size(op, shape);
  const Tensor stored = detail::allocate_on_host(op, is_complex(type) ? Shape(size, 2) : shape, *dtype);
  fill({detail::data_of(stored), static_cast<std::size_t>(size) * stored_size(type)});
  if (is_complex(type)) return {part_of(stored, shape, 0), part_of(stored, shape, 1)};
  widen(stored, type);
  return kernel::on_device(op, stored, default_device());
}

}  // namespace tapegrad::importer

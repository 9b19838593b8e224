#include "import/onnx/small_types.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/rounding.hpp>

#include "import/files/stored_elements.hpp"
#include "import/graph/kernel.hpp"
#include "import/onnx/node_facts.hpp"

namespace tapegrad::importer::onnx {
namespace {

using Specials = SmallType::Specials;

// In the order of their numbers.
constexpr std::int64_t first_number = 17;
constexpr std::array<SmallType, 12> small_types{{
    {"float8e4m3fn", ElementType::float32, 8, 3, 7, Specials::last_code},
    {"float8e4m3fnuz", ElementType::float32, 8, 3, 8, Specials::negative_zero},
    {"float8e5m2", ElementType::float32, 8, 2, 15, Specials::last_exponent},
    {"float8e5m2fnuz", ElementType::float32, 8, 2, 16, Specials::negative_zero},
    {"uint4", ElementType::uint8, 4},
    {"int4", ElementType::int8, 4},
    {"float4e2m1", ElementType::float32, 4, 1, 1},
    {"float8e8m0", ElementType::float32, 8, 0, 127, Specials::last_code},
    {"uint2", ElementType::uint8, 2},
    {"int2", ElementType::int8, 2},
    {"float6e2m3", ElementType::float32, 6, 3, 1},
    {"float6e3m2", ElementType::float32, 6, 2, 3},
}};

// float8e8m0 has neither a sign nor a zero.
bool holds_powers_of_two(const SmallType& type) { return type.mantissa_bits == 0; }

double floating_value(const SmallType& type, int code) {
  if (holds_powers_of_two(type)) return code == 255 ? NAN : std::ldexp(1, code - type.bias);
  const int sign_bit = 1 << (type.bits - 1), unit = 1 << type.mantissa_bits;
  const int magnitude = code % sign_bit, exponent = magnitude / unit, mantissa = magnitude % unit;
  const double sign = code >= sign_bit ? -1 : 1;
  if (type.specials == Specials::negative_zero && code == sign_bit) return NAN;
  if (type.specials == Specials::last_code && magnitude == sign_bit - 1) return NAN;
  if (type.specials == Specials::last_exponent && magnitude >= sign_bit - unit)
    return mantissa == 0 ? sign * HUGE_VAL : NAN;
  const int digits = exponent == 0 ? mantissa : unit + mantissa;
  return sign * std::ldexp(digits, std::max(exponent, 1) - type.bias - type.mantissa_bits);
}

// The bytes of the carrier for each code.
using Codebook = std::array<std::array<std::byte, sizeof(float)>, 256>;

Codebook codebook_of(const SmallType& type) {
  Codebook codebook{};
  const int count = 1 << type.bits;
  for (int code = 0; code < count; ++code) {
    auto& entry = codebook[static_cast<std::size_t>(code)];
    if (type.is_floating()) {
      const auto value = static_cast<float>(floating_value(type, code));
      std::memcpy(entry.data(), &value, sizeof value);
    } else {
      entry[0] = static_cast<std::byte>(type.carrier == ElementType::int8 && code >= count / 2 ? code - count : code);
    }
  }
  return codebook;
}

double turning_point_of(const Node& node) {
  const std::string mode = node.text("round_mode", "up");
  if (mode != "up" && mode != "nearest" && mode != "down") unsupported("with round_mode " + mode);
  return mode == "up" ? 1 + 0x1p-52 : mode == "nearest" ? 1.5 : 2;
}

}  // namespace

const SmallType* small_type_of(std::int64_t number) {
  if (number < first_number || number >= first_number + std::ssize(small_types)) return nullptr;
  return &small_types[static_cast<std::size_t>(number - first_number)];
}

Tensor unpacked(const SmallType& type, const Shape& shape, std::string_view bytes, int stride) {
  const Codebook codebook = codebook_of(type);
  const std::size_t width = stored_size(type.carrier);
  const auto byte_at = [&](std::size_t at) { return at < bytes.size() ? static_cast<std::uint8_t>(bytes[at]) : 0U; };
  const auto fill = [&](std::span<std::byte> elements) {
    for (std::size_t at = 0, bit = 0; at < elements.size(); at += width, bit += static_cast<std::size_t>(stride)) {
      const unsigned code = (byte_at(bit / 8) | byte_at(bit / 8 + 1) << 8) >> bit % 8 & ((1U << type.bits) - 1);
      std::copy_n(codebook[code].begin(), width, &elements[at]);
    }
  };
  return decode_elements(type.carrier, shape, fill).tensor;
}

SmallRounding::SmallRounding(const Node& node, const SmallType& type)
    : type_(type),
      saturates_(node.integer("saturate", 1) != 0 || type.specials == Specials::none),
      saturates_infinity_(type.specials != Specials::negative_zero || opset_of(node) >= 24),
      turning_point_(turning_point_of(node)) {
  for (int code = 0; code < 1 << type.bits; ++code) {
    if (const double value = floating_value(type, code); std::isfinite(value)) largest_ = std::max(largest_, value);
  }
}

Tensor SmallRounding::operator()(const Tensor& x) const {
  const Tensor value = cast(stop_gradient(x), float64);
  const Tensor is_nan = saturates_infinity_ ? isnan(value) : !isfinite(value);
  const Tensor size = clip(where(is_nan, 0, abs(value)), 0x1p-200, 0x1p200);
  const Tensor power = (nextafter(size, 0x1p201) - size) * 0x1p52;  // the greatest of two that is no greater
  const double overflow = saturates_ ? largest_ : type_.specials == Specials::last_exponent ? HUGE_VAL : NAN;
  Tensor result;
  if (holds_powers_of_two(type_)) {
    const double least = floating_value(type_, 0);
    const Tensor rounded = where(size >= power * turning_point_, 2 * power, power);
    result = where(size < least, saturates_ ? least : NAN, where(size > largest_, overflow, rounded));
  } else {
    const Tensor step = maximum(power * std::ldexp(1, -type_.mantissa_bits), floating_value(type_, 1));
    const Tensor rounded = round(size / step) * step;
    result = copysign(where(rounded > largest_, overflow, rounded), value);
    if (type_.specials == Specials::negative_zero) result = where(result == 0, 0, result);
  }
  return cast(where(is_nan, type_.specials == Specials::none ? 0 : NAN, result), float32);
}

}  // namespace tapegrad::importer::onnx

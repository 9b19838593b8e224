// ONNX's integers of 2 and 4 bits, and its floating types of 4 to 8. They hold quantized weights and activations, so
// none has derivatives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::onnx {

struct SmallType {
  /// Which codes of a floating type are not finite numbers.
  enum class Specials : std::uint8_t {
    none,
    last_exponent,  // infinities and NaNs, as in IEEE 754
    last_code,      // NaN, with either sign
    negative_zero,  // NaN
  };

  std::string_view name;
  /// A type that holds all its values, and in which it is computed.
  ElementType carrier;
  int bits;
  int mantissa_bits = 0;
  int bias = 0;
  Specials specials = Specials::none;

  bool is_floating() const { return carrier == ElementType::float32; }
  /// The bytes that `count` elements take as raw data, where they lie end to end from the lowest bit up.
  std::size_t packed_size(std::size_t count) const { return (count * static_cast<std::size_t>(bits) + 7) / 8; }
};

/// The type with this number in `TensorProto.DataType`, or null if that is not a small one.
const SmallType* small_type_of(std::int64_t number);

/// The elements of `shape` in `bytes`, where each starts `stride` bits after the last.
Tensor unpacked(const SmallType& type, const Shape& shape, std::string_view bytes, int stride);

/// Rounds to a small floating type as a node's `saturate` and `round_mode` say.
class SmallRounding {
 public:
  SmallRounding(const Node& node, const SmallType& type);

  /// The result is float32.
  Tensor operator()(const Tensor& x) const;

 private:
  const SmallType& type_;
  double largest_ = 0;
  bool saturates_, saturates_infinity_;
  /// For float8e8m0, the least multiple of a power of two that is rounded up to the next.
  double turning_point_;
};

}  // namespace tapegrad::importer::onnx

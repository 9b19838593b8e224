// TensorFlow's integer arithmetic, for element types that are computed in a dtype other than their own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/bitwise.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/reduction.hpp>

#include "core/fail.hpp"
#include "import/graph.hpp"
#include "import/kernel.hpp"

namespace tapegrad::importer::tensorflow {

/// The attribute `T`, which nearly every op has.
inline ElementType operand_type(const Node& node) { return node.element_type("T", ElementType::float32); }

inline int bits_of(ElementType type) { return 8 * static_cast<int>(stored_size(type)); }

/// Whether `type` is an integer type with fewer bits than its dtype.
constexpr bool is_narrow(ElementType type) {
  using enum ElementType;
  return type == int8 || type == int16 || type == uint16 || type == uint32;
}

/// The least and the greatest finite value of a real type. That of uint64 is the greatest that can be ordered.
inline std::pair<Scalar, Scalar> limits_of(ElementType type) {
  const auto limits = []<class T>(T) {
    return std::pair<Scalar, Scalar>(std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max());
  };
  switch (type) {
    case ElementType::float16:
      return {-0x1.FFCp15, 0x1.FFCp15};
    case ElementType::bfloat16:
      return {-0x1.FEp127, 0x1.FEp127};
    case ElementType::float64:
      return limits(double{});
    case ElementType::int8:
      return limits(std::int8_t{});
    case ElementType::int16:
      return limits(std::int16_t{});
    case ElementType::int32:
      return limits(std::int32_t{});
    case ElementType::int64:
      return limits(std::int64_t{});
    case ElementType::uint8:
      return limits(std::uint8_t{});
    case ElementType::uint16:
      return limits(std::uint16_t{});
    case ElementType::uint32:
      return limits(std::uint32_t{});
    case ElementType::uint64:
      return {0, INT64_MAX};
    default:
      return limits(float{});
  }
}

/// An integer tensor wrapped around into the range of `type`, and in its dtype. Any other is returned as it is.
inline Tensor wrapped(Tensor x, ElementType type) {
  if (!is_integer(x.dtype())) return x;
  if (const DType dtype = dtype_for(type).value_or(x.dtype()); dtype != x.dtype()) x = cast(x, dtype);
  if (!is_narrow(type)) return x;
  const Scalar least = limits_of(type).first;
  return ((std::move(x) - least) & ((std::int64_t{1} << bits_of(type)) - 1)) + least;
}

/// The kernel for `function`, whose result keeps the dtype of its operands but may leave the range of their type.
template <class Function>
Kernel wrapping(const Node& node, Function function) {
  const ElementType type = operand_type(node);
  if (!is_narrow(type)) return function;
  return [type, function](Inputs in) { return wrapped(function(in), type); };
}

/// The kernel for `function`, which orders or divides its first `count` inputs. The upper half of uint64 is held as
/// negative numbers, so it is refused.
template <class Function>
Kernel ordering(const Node& node, std::size_t count, Function function) {
  if (operand_type(node) != ElementType::uint64) return function;
  return [count, function, op = node.op](Inputs in) -> Results {
    for (std::size_t index = 0; index < count; ++index) {
      if (any(in[index] < 0).item<bool>()) {
        detail::fail<ValueError>(op, "uint64 values of 2^63 or more cannot be ordered or divided.");
      }
    }
    return function(in);
  };
}

/// The quotient of integers, rounded toward zero.
inline Tensor truncated_quotient(const Tensor& a, const Tensor& b) {
  const Tensor quotient = floor_divide(a, b);
  return quotient + cast(quotient < 0 && quotient * b != a, quotient.dtype());
}

}  // namespace tapegrad::importer::tensorflow

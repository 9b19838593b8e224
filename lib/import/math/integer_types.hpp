// Arithmetic as model files define it, for element types that are computed in a dtype other than their own.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include <tapegrad/core/scalar.hpp>

#include "import/graph/element_type.hpp"
#include "import/graph/kernel.hpp"

namespace tapegrad::importer {

inline int bits_of(ElementType type) { return 8 * static_cast<int>(stored_size(type)); }

/// Whether `type` is an integer type with fewer bits than its dtype.
constexpr bool is_narrow(ElementType type) {
  using enum ElementType;
  return type == int8 || type == int16 || type == uint16 || type == uint32;
}

/// The element type that `dtype` holds exactly.
ElementType own_type(DType dtype);

/// The least and the greatest finite value of a real type. That of uint64 is the greatest that can be ordered.
std::pair<Scalar, Scalar> limits_of(ElementType type);

/// An integer tensor wrapped around into the range of `type`, and in its dtype. Any other is returned as it is.
Tensor wrapped(Tensor x, ElementType type);

/// `x`, which holds values of `from`, in the dtype of `to`. Those out of the range of a small integer type wrap.
Tensor converted(Tensor x, ElementType from, ElementType to);

/// `kernel`, whose result keeps the dtype of its operands but may leave the range of their `type`, wrapped into it.
Kernel wrapping(ElementType type, Kernel kernel);

/// `kernel`, which orders or divides its first `count` inputs. The upper half of uint64 is held as negative numbers,
/// so it is refused in the name of `op`.
Kernel ordering(const std::string& op, ElementType type, std::size_t count, Kernel kernel);

/// The quotient of integers, rounded toward zero.
Tensor truncated_quotient(const Tensor& a, const Tensor& b);

/// What a quotient that is rounded toward zero leaves over, with the sign of `a`. It takes floating tensors too.
Tensor truncated_remainder(const Tensor& a, const Tensor& b);

/// `x` shifted by a `count` from 0 to 64.
Tensor shifted_right(const Tensor& x, const Tensor& count, ElementType type);

}  // namespace tapegrad::importer

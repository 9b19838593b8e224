// Arithmetic on shapes, strides and sets of axes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/shape.hpp>

namespace tapegrad::detail {

/// The distance between neighbours along each axis, in elements.
using Strides = std::array<std::int64_t, max_rank>;

inline int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }

/// The number of elements. Fails in the name of `op` if a length is negative or the product overflows.
std::int64_t checked_size(std::string_view op, const Shape& shape);

/// The product of the lengths of the axes in [first, last), of a shape that is known to be valid.
inline std::int64_t size_between(const Shape& shape, int first, int last) {
  std::int64_t size = 1;
  for (int axis = first; axis < last; ++axis) size *= shape.begin()[axis];
  return size;
}
inline std::int64_t size_of(const Shape& shape) { return size_between(shape, 0, rank_of(shape)); }

Strides row_major_strides(const Shape& shape);

/// Whether the elements follow one another in row-major order. The stride of an axis of length 1 is of no account.
bool is_row_major(const Shape& shape, const Strides& strides);

/// The shape that both broadcast to, if there is one.
std::optional<Shape> broadcast(const Shape& a, const Shape& b);

/// Whether `from` can be broadcast to exactly `to`.
bool broadcasts_to(const Shape& from, const Shape& to);

/// The strides with which elements of `from` are read as if they had the shape `to`.
Strides broadcast_strides(const Shape& from, const Strides& strides, const Shape& to);

/// `shape` with another length for one axis, with a new axis at `axis`, or without one.
Shape with_length(Shape shape, int axis, std::int64_t length);
Shape with_axis(const Shape& shape, int axis, std::int64_t length);
Shape without_axis(const Shape& shape, int axis);

/// Distinct axes, counted from 0.
class AxisSet {
 public:
  static AxisSet first(int count) { return AxisSet((1U << count) - 1); }
  static AxisSet only(int axis) { return AxisSet(1U << axis); }

  AxisSet() = default;
  void insert(int axis) { bits_ |= 1U << axis; }
  bool contains(int axis) const { return (bits_ >> axis & 1U) != 0; }
  bool empty() const { return bits_ == 0; }
  Axes list() const;
  /// The same axes once a new one has been put in front.
  AxisSet shifted() const { return AxisSet(bits_ << 1U); }

 private:
  explicit AxisSet(unsigned bits) : bits_(bits) {}

  unsigned bits_ = 0;
};

/// What is left of `shape` after a reduction over `axes`.
Shape reduced(const Shape& shape, AxisSet axes, bool keep_axes);

/// The number of elements that a reduction over `axes` takes into each result.
std::int64_t reduced_count(const Shape& shape, AxisSet axes);

}  // namespace tapegrad::detail

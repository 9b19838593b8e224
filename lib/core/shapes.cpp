#include "core/shapes.hpp"

#include <algorithm>
#include <ostream>

#include "core/fail.hpp"

namespace tapegrad {

void Shape::refuse_axis(std::int64_t axis) const {
  detail::fail<IndexError>("Shape", "axis ", axis, " is out of range for ", *this, ", which has ", rank_, " axes.");
}

void Shape::refuse_another_axis() const {
  detail::fail<ShapeError>("Shape", "the rank is at most ", max_rank, ", so no axis can be added to ", *this,
                           ". Merge some axes with reshape.");
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t length : shape) text += (text.size() > 1 ? ", " : "") + std::to_string(length);
  return text + "]";
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << to_string(shape); }

namespace detail {

std::int64_t checked_size(std::string_view op, const Shape& shape) {
  std::int64_t size = 1;
  bool empty = false;
  for (const std::int64_t length : shape) {
    if (length < 0) fail<ShapeError>(op, "the shape ", shape, " has a negative length.");
    // The other lengths of an empty tensor must not overflow either, since its strides are their products.
    empty |= length == 0;
    if (length > 0 && __builtin_mul_overflow(size, length, &size)) {
      fail<ShapeError>(op, "the size of the shape ", shape, " overflows a 64-bit count.");
    }
  }
  return empty ? 0 : size;
}

Strides row_major_strides(const Shape& shape) {
  Strides strides{};
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape.begin()[axis];
  }
  return strides;
}

bool is_row_major(const Shape& shape, const Strides& strides) {
  std::int64_t expected = 1;
  bool in_order = true;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::int64_t length = shape.begin()[axis];
    in_order &= length == 1 || strides[axis] == expected;
    expected *= length;
  }
  return in_order || expected == 0;
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape result = a;
  const std::size_t lead = a.size() - b.size();
  for (std::size_t axis = 0; axis < b.size(); ++axis) {
    std::int64_t& length = result[lead + axis];
    if (length == 1) {
      length = b[axis];
    } else if (b[axis] != 1 && b[axis] != length) {
      return std::nullopt;
    }
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t length, std::int64_t wanted) { return length == 1 || length == wanted; });
}

Strides broadcast_strides(const Shape& from, const Strides& strides, const Shape& to) {
  Strides result{};
  const std::size_t lead = to.size() - from.size();
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    result[lead + axis] = from.begin()[axis] == 1 ? 0 : strides[axis];
  }
  return result;
}

Shape with_length(Shape shape, int axis, std::int64_t length) {
  shape[axis] = length;
  return shape;
}

Shape with_axis(const Shape& shape, int axis, std::int64_t length) {
  Shape result(shape.begin(), shape.begin() + axis);
  result.push_back(length);
  for (int later = axis; later < rank_of(shape); ++later) result.push_back(shape[later]);
  return result;
}

Shape without_axis(const Shape& shape, int axis) { return reduced(shape, AxisSet::only(axis), false); }

Axes AxisSet::list() const {
  Axes axes;
  for (int axis = 0; axis < max_rank; ++axis) {
    if (contains(axis)) axes.push_back(axis);
  }
  return axes;
}

Shape reduced(const Shape& shape, AxisSet axes, bool keep_axes) {
  Shape result;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (!axes.contains(axis)) {
      result.push_back(shape[axis]);
    } else if (keep_axes) {
      result.push_back(1);
    }
  }
  return result;
}

std::int64_t reduced_count(const Shape& shape, AxisSet axes) {
  std::int64_t count = 1;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (axes.contains(axis)) count *= shape[axis];
  }
  return count;
}

}  // namespace detail
}  // namespace tapegrad

// The index arithmetic of strided loops. The host describes a loop as a `Box`, and cuts it to the size of a launch. A
// kernel gets it as a `Walk`, which maps an item's number to its addresses.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "device/formulas/portable.hpp"
#include "device/loop.hpp"

namespace tapegrad::cuda {

inline constexpr std::size_t max_operands = 1 + kernel::max_arity;
/// The most elements that one launch walks, so that 32 bits number them.
inline constexpr std::int64_t max_walk_size = INT32_MAX;
/// The elements in a pack, which a thread loads as one vector where the layout allows.
inline constexpr int pack_size = 4;

template <class T, int Size = pack_size>
struct alignas(sizeof(T) * Size) Pack {
  T elements[Size];
};

/// Divides numbers below 2^31 by a multiplication, since a GPU has no integer division instruction.
class Divisor {
 public:
  Divisor() = default;
  /// `value` is in [1, 2^31).
  explicit Divisor(std::int64_t value)
      : value_(static_cast<std::uint32_t>(value)),
        shift_(32U - static_cast<std::uint32_t>(std::countl_zero(value_ - 1))),
        multiplier_(static_cast<std::uint32_t>((((std::uint64_t{1} << shift_) - value_) << 32U) / value_ + 1)) {}

  /// Leaves the quotient in `number`, and returns the remainder.
  TAPEGRAD_PORTABLE std::uint32_t take_from(std::uint32_t& number) const {
    const auto high = static_cast<std::uint32_t>(std::uint64_t{number} * multiplier_ >> 32U);
    const std::uint32_t quotient = (high + number) >> shift_;
    const std::uint32_t remainder = number - quotient * value_;
    number = quotient;
    return remainder;
  }

 private:
  std::uint32_t value_ = 1, shift_ = 0, multiplier_ = 1;
};

/// Something for each operand, the output first.
template <class T>
using ByOperand = std::array<T, max_operands>;

/// Strided operands of one shape. Axis 0 is the innermost, strides are in bytes, and unused operands are all zeros.
struct Box {
  struct Axis {
    std::int64_t length = 1;
    ByOperand<std::int64_t> strides{};
  };

  ByOperand<std::byte*> data{};
  ByOperand<std::int64_t> item_sizes{};
  std::size_t rank = 0;
  std::array<Axis, max_rank> axes{};  // with a rank of 0, the first stands for the one element

  /// Adds an outermost axis, unless it has only one element.
  void enclose(const Axis& axis) {
    if (axis.length != 1) axes[rank++] = axis;
  }

  std::int64_t size() const {
    std::int64_t size = 1;
    for (std::size_t axis = 0; axis < rank; ++axis) size *= axes[axis].length;
    return size;
  }

  /// The part from `first` up to `last` along one axis.
  Box part(std::size_t axis, std::int64_t first, std::int64_t last) const {
    Box part = *this;
    part.axes[axis].length = last - first;
    for (std::size_t i = 0; i < max_operands; ++i) part.data[i] += first * axes[axis].strides[i];
    return part;
  }

  /// Whether the rows divide into packs, which in each operand are aligned neighbours or one element repeated.
  bool has_packs() const {
    if (axes[0].length % pack_size != 0) return false;
    for (std::size_t i = 0; i < max_operands; ++i) {
      if (axes[0].strides[i] == 0) continue;
      if (axes[0].strides[i] != item_sizes[i]) return false;
      auto address_bits = reinterpret_cast<std::intptr_t>(data[i]);
      for (std::size_t axis = 1; axis < rank; ++axis) address_bits |= axes[axis].strides[i];
      if ((address_bits & (pack_size * item_sizes[i] - 1)) != 0) return false;
    }
    return true;
  }
};

inline Box box_of(const kernel::Loop& loop) {
  Box box;
  for (std::size_t i = 0; i < loop.operand_count; ++i) {
    box.data[i] = loop.operands[i].data;
    box.item_sizes[i] = static_cast<std::int64_t>(item_size(loop.operands[i].dtype));
  }
  for (std::size_t axis = loop.shape.size(); axis-- > 0;) {
    Box::Axis outer{loop.shape.begin()[axis]};
    for (std::size_t i = 0; i < loop.operand_count; ++i) {
      outer.strides[i] = loop.operands[i].strides[axis] * box.item_sizes[i];
    }
    box.enclose(outer);
  }
  return box;
}

/// Calls `visit` with parts of at most `limit` elements that together make up `box`.
template <class Visit>
void for_each_part(const Box& box, std::int64_t limit, const Visit& visit) {
  if (box.size() <= limit) return visit(box);
  std::size_t axis = box.rank - 1;
  while (box.axes[axis].length == 1) --axis;
  const std::int64_t length = box.axes[axis].length;
  // Cutting at a power of two keeps packs aligned.
  const auto cut = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(length - 1)));
  for_each_part(box.part(axis, 0, cut), limit, visit);
  for_each_part(box.part(axis, cut, length), limit, visit);
}

/// A box of at most `max_walk_size` elements as a kernel sees it: numbered items, of `width` neighbours each.
class Walk {
 public:
  Walk(const Box& box, int width)
      : data_(box.data),
        size_(static_cast<std::uint32_t>(box.size() / width)),
        outermost_(static_cast<std::uint32_t>(std::max<std::size_t>(box.rank, 1) - 1)) {
    for (std::size_t axis = 0; axis <= outermost_; ++axis) {
      const int step = axis == 0 ? width : 1;
      if (axis < outermost_) lengths_[axis] = Divisor(box.axes[axis].length / step);
      for (std::size_t i = 0; i < max_operands; ++i) strides_[axis][i] = box.axes[axis].strides[i] * step;
    }
  }

  TAPEGRAD_PORTABLE std::uint32_t size() const { return size_; }

  /// Whether an item of this operand is one element repeated.
  TAPEGRAD_PORTABLE bool repeats(std::size_t operand) const { return strides_[0][operand] == 0; }

  /// Where an item starts in each of the first `Operands` operands. A contiguous walk divides nothing.
  template <std::size_t Operands>
  TAPEGRAD_PORTABLE std::array<std::byte*, Operands> locate(std::uint32_t item) const {
    std::array<std::byte*, Operands> places{};
    for (std::size_t i = 0; i < Operands; ++i) places[i] = data_[i];
#if defined(__CUDA_ARCH__)
#pragma unroll 1  // hundreds of kernels hold this loop
#endif
    for (std::uint32_t axis = 0; axis <= outermost_; ++axis) {
      const std::uint32_t index = axis < outermost_ ? lengths_[axis].take_from(item) : item;
      for (std::size_t i = 0; i < Operands; ++i) places[i] += index * strides_[axis][i];
    }
    return places;
  }

 private:
  ByOperand<std::byte*> data_;
  std::uint32_t size_, outermost_;
  std::array<Divisor, max_rank - 1> lengths_;
  std::array<ByOperand<std::int64_t>, max_rank> strides_{};
};

}  // namespace tapegrad::cuda

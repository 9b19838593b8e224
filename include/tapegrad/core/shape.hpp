#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include <tapegrad/core/dtype.hpp>

namespace tapegrad {

/// The most axes that a tensor can have.
inline constexpr int max_rank = 8;

/// A tensor's length along each axis, written as a braced list of integers.
class TAPEGRAD_API Shape {
 public:
  /// The type of a length.
  using value_type = std::int64_t;

  constexpr Shape() = default;

  template <detail::Integer... Lengths>
  Shape(Lengths... lengths) {
    (push_back(detail::saturated(lengths)), ...);
  }

  template <detail::Integer Length>
  Shape(const std::vector<Length>& lengths) : Shape(lengths.begin(), lengths.end()) {}

  template <class Iterator>
    requires requires(Iterator at) { *at; }
  Shape(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(detail::saturated(*first));
  }

  /// The number of axes.
  std::size_t size() const { return rank_; }
  bool empty() const { return rank_ == 0; }

  /// The length of `axis`, which counts from the end if negative.
  std::int64_t operator[](detail::Integer auto axis) const { return lengths_[position(axis)]; }
  std::int64_t& operator[](detail::Integer auto axis) { return lengths_[position(axis)]; }

  /// The lengths, from the first axis on.
  const std::int64_t* begin() const { return lengths_.data(); }
  const std::int64_t* end() const { return lengths_.data() + rank_; }

  /// Appends an axis.
  void push_back(std::int64_t length) {
    if (rank_ == max_rank) refuse_another_axis();
    lengths_[rank_++] = length;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (std::size_t axis = 0; axis < a.rank_; ++axis) {
      if (a.lengths_[axis] != b.lengths_[axis]) return false;
    }
    return true;
  }
  // Write `Shape{n}` for one axis, or compare the size.
  friend bool operator==(const Shape& shape, detail::Integer auto length) = delete;

 private:
  std::size_t position(detail::Integer auto axis) const {
    const std::int64_t given = detail::saturated(axis);
    const std::size_t index = static_cast<std::size_t>(given) + (given < 0 ? rank_ : 0);
    if (index >= rank_) refuse_axis(given);
    return index;
  }
  [[noreturn]] void refuse_axis(std::int64_t axis) const;
  [[noreturn]] void refuse_another_axis() const;

  std::size_t rank_ = 0;
  std::array<std::int64_t, max_rank> lengths_{};
};

/// `shape` as "[2, 3]".
TAPEGRAD_API std::string to_string(const Shape& shape);
TAPEGRAD_API std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace tapegrad

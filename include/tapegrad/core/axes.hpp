#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <tapegrad/core/shape.hpp>

namespace tapegrad {

/// One axis: any integer, but not a `bool` or a floating number. A negative one counts from the end.
class Axis {
 public:
  constexpr Axis(detail::Integer auto axis) : value_(detail::saturated(axis)) {}
  /// The number as it was given.
  constexpr std::int64_t value() const { return value_; }

 private:
  std::int64_t value_;
};

/// One axis, a list of them, or `Axes::all()`. An empty list names none.
class Axes {
 public:
  constexpr Axes() = default;
  Axes(Axis axis) : list_(axis.value()) {}

  template <detail::Integer... Integers>
  Axes(Integers... axes) : list_(axes...) {}

  template <detail::Integer T>
  Axes(const std::vector<T>& axes) : list_(axes) {}

  /// Every axis of whichever tensor it is used with.
  static constexpr Axes all() {
    Axes axes;
    axes.all_ = true;
    return axes;
  }

  /// Whether it is `all()`, whose list is empty.
  bool is_all() const { return all_; }
  /// The list, as it was given.
  std::size_t size() const { return list_.size(); }
  const std::int64_t* begin() const { return list_.begin(); }
  const std::int64_t* end() const { return list_.end(); }
  /// Appends an axis.
  void push_back(Axis axis) { list_.push_back(axis.value()); }

 private:
  Shape list_;
  bool all_ = false;
};

/// Whether a reduction leaves its axes in the result, with length 1. Pass `keepdims`, or `KeepDims(flag)`.
class KeepDims {
 public:
  explicit constexpr KeepDims(std::same_as<bool> auto keep) : keep_(keep) {}
  template <std::same_as<bool> Flag>
  constexpr operator Flag() const {
    return keep_;
  }

 private:
  bool keep_;
};

/// Keeps the reduced axes.
inline constexpr KeepDims keepdims(true);

}  // namespace tapegrad

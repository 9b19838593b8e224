#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

namespace detail {

struct AxisSlice {
  enum class Kind : std::uint8_t { position, range, newaxis, ellipsis };

  Kind kind = Kind::position;
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// An end of a range, which is never a floating number.
struct Bound : std::optional<std::int64_t> {
  constexpr Bound() = default;
  constexpr Bound(std::nullopt_t /*open*/) {}
  constexpr Bound(Integer auto place) : optional(saturated(place)) {}
  template <Integer T>
  constexpr Bound(const std::optional<T>& place) : Bound(place ? Bound(*place) : Bound()) {}
};

struct SliceIndexAccess;

}  // namespace detail

/// What `slice` takes for an axis: an integer, which drops the axis, or the result of a function below.
class SliceIndex {
 public:
  constexpr SliceIndex(detail::Integer auto position) : slice_{.start = detail::saturated(position)} {}

 private:
  friend struct detail::SliceIndexAccess;

  explicit constexpr SliceIndex(const detail::AxisSlice& slice) : slice_(slice) {}

  detail::AxisSlice slice_;
};

namespace detail {

struct SliceIndexAccess {
  static constexpr SliceIndex make(const AxisSlice& slice) { return SliceIndex(slice); }
  static constexpr const AxisSlice& open(const SliceIndex& index) { return index.slice_; }
};

}  // namespace detail

/// Python's `start:stop:step`, in integers. Negative bounds count from the end, those past an end are clamped, and `{}`
/// is open.
constexpr SliceIndex range(detail::Bound start, detail::Bound stop, std::int64_t step = 1) {
  return detail::SliceIndexAccess::make({detail::AxisSlice::Kind::range, start, stop, step});
}

/// A whole axis.
constexpr SliceIndex all() { return range({}, {}); }

/// A new axis of length 1.
constexpr SliceIndex newaxis() { return detail::SliceIndexAccess::make({detail::AxisSlice::Kind::newaxis}); }

/// As many whole axes as the other indices leave.
constexpr SliceIndex ellipsis() { return detail::SliceIndexAccess::make({detail::AxisSlice::Kind::ellipsis}); }

/// A view of part of `x`, as NumPy's `x[indices]`. Axes past the last index are taken whole.
TAPEGRAD_API Tensor slice(const Tensor& x, std::span<const SliceIndex> indices);

template <std::convertible_to<SliceIndex>... Indices>
Tensor slice(const Tensor& x, const Indices&... indices) {
  const std::array<SliceIndex, sizeof...(Indices)> list{SliceIndex(indices)...};
  return slice(x, std::span<const SliceIndex>(list));
}

}  // namespace tapegrad

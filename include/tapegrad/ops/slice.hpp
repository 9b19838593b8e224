#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// What `slice` takes for an axis: an integer, which drops the axis, or the result of a function below.
struct Index {
  enum class Kind : std::uint8_t { position, range, newaxis, ellipsis };

  constexpr Index(detail::Integer auto position) : start(detail::saturated(position)) {}
  explicit constexpr Index(Kind what) : kind(what) {}

  Kind kind = Kind::position;
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;
};

/// Python's `start:stop:step`. Negative bounds count from the end, those past an end are clamped, and `{}` is open.
constexpr Index range(std::optional<std::int64_t> start, std::optional<std::int64_t> stop, std::int64_t step = 1) {
  Index index(Index::Kind::range);
  index.start = start;
  index.stop = stop;
  index.step = step;
  return index;
}

/// A whole axis.
constexpr Index all() { return Index(Index::Kind::range); }

/// A new axis of length 1.
constexpr Index newaxis() { return Index(Index::Kind::newaxis); }

/// As many whole axes as the other indices leave.
constexpr Index ellipsis() { return Index(Index::Kind::ellipsis); }

/// A view of part of `x`, as NumPy's `x[indices]`. Axes past the last index are taken whole.
TAPEGRAD_API Tensor slice(const Tensor& x, std::span<const Index> indices);

template <std::convertible_to<Index>... Indices>
Tensor slice(const Tensor& x, const Indices&... indices) {
  const std::array<Index, sizeof...(Indices)> list{Index(indices)...};
  return slice(x, std::span<const Index>(list));
}

}  // namespace tapegrad

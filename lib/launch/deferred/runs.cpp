#include "launch/deferred/runs.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/block.hpp"
#include "launch/layout.hpp"

namespace tapegrad::kernel {
namespace {

// The trailing axes of a view along which its elements are contiguous, and how many elements they span.
struct Row {
  std::size_t first_axis;
  std::int64_t length;
};

Row row_of(const Placement& placement) {
  Row row{placement.shape.size(), 1};
  for (; row.first_axis > 0; --row.first_axis) {
    const std::int64_t length = placement.shape[row.first_axis - 1];
    if (length != 1 && placement.strides[row.first_axis - 1] != row.length) break;
    row.length *= length;
  }
  return row;
}

std::int64_t place_of(std::int64_t index, const Placement& placement) {
  std::int64_t place = placement.offset;
  for (std::size_t axis = placement.shape.size(); index > 0 && axis-- > 0;) {
    place += index % placement.shape[axis] * placement.strides[axis];
    index /= placement.shape[axis];
  }
  return place;
}

}  // namespace

bool Placement::may_overlap() const {
  const AxisOrder order = order_in_memory(shape, strides);
  std::int64_t reach = 0;
  for (std::size_t place = shape.size(); place-- > 0;) {
    const std::int64_t length = shape[order[place]];
    const std::int64_t step = std::abs(strides[order[place]]);
    if (length > 1 && step <= reach) return true;
    reach += (length - 1) * step;
  }
  return false;
}

Runs Runs::elements() const {
  Runs single;
  single.starts.reserve(starts.size() * static_cast<std::size_t>(length));
  for (const std::int64_t start : starts) {
    for (std::int64_t i = 0; i < length; ++i) single.starts.push_back(start + i);
  }
  return single;
}

Runs Runs::distinct() const {
  Runs sorted = *this;
  std::ranges::sort(sorted.starts);
  sorted.starts.erase(std::unique(sorted.starts.begin(), sorted.starts.end()), sorted.starts.end());
  return sorted;
}

Tensor Runs::positions() const {
  Tensor vector = detail::allocate_on_host("gather", {std::ssize(starts)}, int64);
  std::ranges::copy(starts, detail::data_of<std::int64_t>(vector));
  return vector;
}

Runs runs_of(const Placement& placement) {
  const std::int64_t size = detail::size_of(placement.shape);
  if (size == 0) return {};
  Runs runs{{}, row_of(placement).length};
  runs.starts.reserve(static_cast<std::size_t>(size / runs.length));
  for (std::int64_t index = 0; index < size; index += runs.length) runs.starts.push_back(place_of(index, placement));
  return runs;
}

Runs runs_of(const Tensor& positions, const Picking& picking) {
  if (picking.size() == 0) return {};
  const auto [outer, length, count, inner, per_element] = picking;
  Runs runs{{}, per_element ? 1 : inner};
  runs.starts.reserve(static_cast<std::size_t>(picking.size() / runs.length));
  const std::int64_t per_block = count * inner / runs.length;
  for (std::int64_t block = 0; block < outer; ++block) {
    const std::int64_t* named = detail::data_of<std::int64_t>(positions) + (per_element ? block * per_block : 0);
    for (std::int64_t i = 0; i < per_block; ++i) {
      runs.starts.push_back((block * length + named[i]) * inner + (per_element ? i % inner : 0));
    }
  }
  return runs;
}

Runs placed(Runs runs, const Placement& placement) {
  const Row row = row_of(placement);
  if (row.first_axis == 0) {
    for (std::int64_t& start : runs.starts) start += placement.offset;
    return runs;
  }
  const auto leaves_row = [&](std::int64_t start) { return start % row.length + runs.length > row.length; };
  if (std::ranges::any_of(runs.starts, leaves_row)) runs = runs.elements();
  for (std::int64_t& start : runs.starts) start = place_of(start, placement);
  return runs;
}

}  // namespace tapegrad::kernel

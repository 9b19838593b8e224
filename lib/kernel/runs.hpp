// Where a few of a tensor's elements lie in a flat array on the host.
#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

#include "core/pool.hpp"
#include "core/shapes.hpp"
#include "kernel/gather.hpp"

namespace tapegrad::kernel {

/// Whether finding `count` elements one by one costs less than a pass over all `size`. A broadcast that no memory
/// could hold is left to that pass, which refuses it.
inline bool are_few(std::int64_t count, std::int64_t size) {
  return size >= 512 && size <= std::int64_t{1} << 40 && count <= size / 32;
}

/// A strided view of a flat array.
struct Placement {
  Shape shape;
  detail::Strides strides;
  std::int64_t offset = 0;

  /// Whether two of its elements may lie in one place, as in a broadcast.
  bool may_overlap() const;
};

/// Stretches of `length` neighbouring elements. Any two are the same or do not meet.
struct Runs {
  detail::pool::Vector<std::int64_t> starts;
  std::int64_t length = 1;

  /// The same elements, each a run by itself.
  Runs elements() const;
  /// The runs in rising order, each once.
  Runs distinct() const;
  /// `starts` as an int64 vector.
  Tensor positions() const;
};

/// The elements of a view, in its row-major order.
Runs runs_of(const Placement& placement);

/// What `positions` name in a contiguous table, in the order of the values.
Runs runs_of(const Tensor& positions, const Picking& picking);

/// Where `runs`, which count the elements of a view in row-major order, lie in its array.
Runs placed(Runs runs, const Placement& placement);

}  // namespace tapegrad::kernel

// Where a few of a tensor's elements lie in a flat array on the host.
#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

#include "core/pool.hpp"
#include "core/shapes.hpp"
#include "launch/gather.hpp"

namespace tapegrad::kernel {

/// Whether visiting `count` elements one by one costs less than a pass over all `size`. It is false for a broadcast too
/// large for any memory, so that the full pass reports the error.
inline bool are_few(std::int64_t count, std::int64_t size) {
  return size >= 512 && size <= std::int64_t{1} << 40 && count <= size / 32;
}

/// A strided view of a flat array.
struct Placement {
  Shape shape;
  detail::Strides strides;
  std::int64_t offset = 0;

  /// Whether two of its elements may have the same address, as in a broadcast.
  bool may_overlap() const;
};

/// Ranges of `length` consecutive elements. Any two are either identical or disjoint.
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

/// The elements that `positions` pick from a contiguous table, in the order of the values.
Runs runs_of(const Tensor& positions, const Picking& picking);

/// Translates `runs` from row-major indices in the view `placement` to indices in the underlying array.
Runs placed(Runs runs, const Placement& placement);

}  // namespace tapegrad::kernel

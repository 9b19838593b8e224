// Tensors on the host that differ from another in a few elements, as the result of `put` does.
//
// They are deferred: writing, viewing or reading a few elements costs only those. Any other op sees the dense tensor.
#pragma once

#include <cstdint>
#include <utility>

#include <tapegrad/core/tensor.hpp>

#include "launch/deferred/pages.hpp"
#include "launch/deferred/pieces.hpp"

namespace tapegrad::kernel {

/// The elements of `pages` in `shape` and `dtype`.
Tensor make_paged(Pages pages, const Shape& shape, DType dtype);

/// What `runs` name among the row-major elements of `x`, which has any layout and is not empty, in `shape`.
Tensor read_runs(const Tensor& x, Runs runs, const Shape& shape);

/// A copy of a tensor that is not empty, in which runs of the row-major elements can be changed.
class PagedCopy {
 public:
  explicit PagedCopy(const Tensor& x);

  void write(Runs runs, const Tensor& values) { pages_.write(placed(std::move(runs), placement_), values); }
  void add(const Piece& piece) { add_piece(pages_, placed(runs_of(piece), placement_), piece, dtype_); }
  Tensor finish() &&;

 private:
  Placement placement_;
  Pages pages_;
  DType dtype_;
};

}  // namespace tapegrad::kernel

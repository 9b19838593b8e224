// A persistent (copy-on-write) array on the host: a base that is never changed, and a radix tree of the pages that
// differ from it. A write copies only the pages that it touches and their paths in the tree, so every older copy keeps
// its value and needs no lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <tapegrad/core/tensor.hpp>

#include "launch/deferred/runs.hpp"

namespace tapegrad::kernel {

class Pages {
 public:
  /// `base` is a vector that is contiguous, or that repeats one element.
  explicit Pages(Tensor base);

  DType dtype() const { return base_.dtype(); }
  std::int64_t size() const { return base_.size(); }
  /// The base, if no page has been written over it, or else undefined.
  Tensor unchanged() const { return root_ ? Tensor() : base_; }

  /// The elements of `runs`, as a contiguous tensor of `shape` and `dtype`.
  Tensor read(const Runs& runs, const Shape& shape, DType dtype) const;
  /// Writes `values` to `runs`. If a run is listed twice, its last values win.
  void write(const Runs& runs, const Tensor& values);

  /// Materializes all the elements as a contiguous tensor of `dtype`, which becomes the new base.
  const Tensor& write_out(DType dtype);

 private:
  std::size_t bytes(std::int64_t count) const { return static_cast<std::size_t>(count) * item_size(dtype()); }
  void read_base(std::size_t first, std::size_t count, std::byte* to) const;
  const std::byte* find_page(std::size_t number) const;
  std::byte* own_page(std::size_t number);

  Tensor base_;
  std::shared_ptr<void> root_;  // a page if `height_` is 0, and otherwise a branch; null stands for the base
  int height_ = 0;
};

}  // namespace tapegrad::kernel

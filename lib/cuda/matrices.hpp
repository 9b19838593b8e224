// Our own kernels on batches of strided matrices.
#pragma once

#include <cstdint>

#include "device/tasks.hpp"

namespace tapegrad::cuda {

/// Matrices that start `step` elements apart, or else at `offsets`, which are in GPU memory.
struct Matrices {
  kernel::Matrix first;
  std::int64_t step = 0;
  const std::int64_t* offsets = nullptr;
};

/// Copies `count` floating matrices to consecutive rows of `to`, which start `to_stride` elements apart.
void pack(DType dtype, const Matrices& from, std::int64_t count, std::int64_t rows, std::int64_t columns, void* to,
          std::int64_t to_stride);

/// Does a task on integers, which wrap around. Its operands are `a` and `b`.
void multiply_integers(const kernel::GemmTask& task, const Matrices& a, const Matrices& b);

}  // namespace tapegrad::cuda

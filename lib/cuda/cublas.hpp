// Products of row-major matrices on cuBLAS, which is column-major.
#pragma once

#include <cstdint>

#include <tapegrad/core/dtype.hpp>

namespace tapegrad::cuda::cublas {

/// A matrix whose rows, or else columns, are contiguous and start `leading` elements apart, which is no less than their
/// length.
struct Operand {
  const void* data;
  bool by_columns;
  std::int64_t leading;
};

/// `c[m, n] = a[m, k] b[k, n]`, in float32 or float64.
struct Product {
  DType dtype;
  std::int64_t m, n, k;
  Operand a, b;
  void* c;
  std::int64_t c_stride;
  bool accumulate;
};

/// Does `count` products whose operands start the given elements apart, and whose results follow one another.
void multiply(const Product& first, std::int64_t count, std::int64_t a_step, std::int64_t b_step);

/// Adds `bias[n]` to each row in the same kernel, or does nothing and returns false.
bool multiply_with_bias(const Product& product, const void* bias);

/// cuBLAS cannot check the alignment of matrices that are given as a list of pointers, and may assume this many bytes.
inline constexpr std::int64_t listed_alignment = 16;

/// Does `count` products like `first`. In GPU memory, `addresses` lists every a, then every b, then every c.
void multiply_listed(const Product& first, std::int64_t count, void* const* addresses);

}  // namespace tapegrad::cuda::cublas

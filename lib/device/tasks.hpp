// What the families of kernels are asked to do, in pointers and lengths.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <tapegrad/core/dtype.hpp>

namespace tapegrad::kernel {

enum class Reduction : std::uint8_t { sum, product, max, min, argmax, argmin, count };

/// Reduces the middle axis of a contiguous `[outer, length, inner]` input. The last two reductions give int64.
struct ReduceTask {
  Reduction reduction;
  DType dtype;
  const void* input;
  void* output;
  std::int64_t outer, length, inner;
};

/// A strided matrix.
struct Matrix {
  const void* data;
  std::int64_t row_stride, column_stride;
};

/// `c[m, n] = a[m, k] b[k, n] + bias[n]`, with contiguous rows in `c`.
struct Product {
  std::int64_t m, n, k;
  Matrix a, b;
  void* c;
  std::int64_t c_stride;
  const void* bias = nullptr;
  bool accumulate = false;  // adds to `c` instead, with no bias
};

/// Products of one size. Those of a batch start at these offsets from `first`, and their results follow one another.
struct GemmTask {
  DType dtype;
  Product first;
  std::int64_t batch = 1;
  const std::int64_t* a_offsets = nullptr;
  const std::int64_t* b_offsets = nullptr;
};

/// The functions of rows, each with its inputs. A backward function takes `incoming`, the cotangent of the forward
/// function's result, and gives the gradient of `x`. A loss, its `incoming` and an int64 `label` have one element for
/// each row. `scale` and `offset` are one row that all rows share.
enum class RowFunction : std::uint8_t {
  softmax,                                // x
  softmax_backward,                       // incoming, result
  attention_weights_backward,             // the same, but a weight of 0 discards what arrives
  log_softmax,                            // x
  log_softmax_backward,                   // incoming, result
  sparsemax,                              // x
  attention_weights,                      // x: its softmax, but zeros for a row of nothing but -inf
  softmax_cross_entropy,                  // x, target
  softmax_cross_entropy_backward,         // x, target, incoming
  sparse_softmax_cross_entropy,           // x, label
  sparse_softmax_cross_entropy_backward,  // x, label, incoming
  sigmoid_cross_entropy,                  // x, target, in rows of length 1
  sigmoid_cross_entropy_backward,         // x, target, incoming, likewise
  layer_norm,                             // x, scale, offset
  layer_norm_backward,                    // x, scale, incoming
  rms_norm,                               // x, scale
  rms_norm_backward,                      // x, scale, incoming
  count,
};

/// How many consecutive rows add to one row of `RowsTask::partial_sums`.
inline constexpr std::int64_t rows_per_partial_sum = 32;

/// Computes each row of the output from that of a contiguous floating `[rows, length]` first input, and of the others.
struct RowsTask {
  RowFunction function;
  double epsilon = 0;  // of a norm
  /// Unless this is 0, attention is causal: row r has weights up to column `first_query + r % queries`.
  std::int64_t queries = 0, first_query = 0;
  std::int64_t padding = 0;  // the elements at the end of each row that attention never sees
  DType dtype = float32;
  std::int64_t rows = 0, length = 0;
  std::array<const void*, 3> inputs = {};
  void* output = nullptr;
  std::array<void*, 2> partial_sums = {};  // of a norm's derivatives by scale and offset, unless null
};

enum class Pooling : std::uint8_t {
  max,
  max_backward,  // each value added to the first largest element, or the first NaN, of its window
  average,
  average_transpose,
  choose,          // that element's place among the taps of its window that are not padding
  pick,            // the element at the chosen tap of each window
  pick_transpose,  // each value added to the chosen tap of its window
  count,
};

enum class Distribution : std::uint8_t { uniform, normal, integers };

/// Fills `count` contiguous elements from the Philox blocks of `key` that start at `counter`.
struct RandomTask {
  Distribution distribution;
  DType dtype;                   // floating, or int64 for integers
  double offset = 0, scale = 1;  // a floating value is offset + scale * standard
  double limit = 1;              // the largest uniform value
  std::int64_t low = 0;          // an integer is in [low, low + span)
  std::uint64_t span = 1;
  void* output = nullptr;
  std::int64_t count = 0;
  std::uint64_t key = 0, counter = 0;
};

/// The elements that one Philox block of 128 bits gives.
constexpr std::int64_t elements_per_block(DType dtype) { return dtype == float32 ? 4 : 2; }

inline constexpr std::size_t max_update_slots = 3;
inline constexpr std::size_t max_update_constants = 8;

/// One optimizer step on a contiguous floating variable. Array 0 is the variable and the others are its slots. Each is
/// read from `sources` and written to `destinations`, which may be the same memory.
struct UpdateTask {
  std::size_t rule;  // an index into UpdateRules
  DType dtype;
  std::int64_t count;
  const void* gradient;
  std::array<const void*, 1 + max_update_slots> sources;
  std::array<void*, 1 + max_update_slots> destinations;
  std::array<double, max_update_constants> constants;
};

}  // namespace tapegrad::kernel

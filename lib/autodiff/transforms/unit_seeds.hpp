// The seeds of the passes that find a Jacobian or a Laplacian, and how many of those to take at once.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "autodiff/batching/level.hpp"
#include "autodiff/reverse/paths.hpp"

namespace tapegrad::detail {

/// Zeros like `x`, with a one at the row-major place `first` and at each `period` after it.
Tensor unit_seed(std::string_view op, const Tensor& x, std::int64_t first, std::int64_t period);

/// One such seed for each example of `level`, with their ones at `first`, at `first + 1` and so on.
Tensor unit_seeds(std::string_view op, const Level& level, const Tensor& x, std::int64_t first, std::int64_t period);

/// The memory that one pass over some paths works on.
class PassSize {
 public:
  explicit PassSize(const Paths& paths);

  /// The bytes of all the values on the paths.
  std::int64_t bytes() const { return total_; }
  /// The most passes that may run at once, for the memory that they take.
  std::int64_t most_passes() const;
  /// The number that is fastest. On the host, the derivatives of the largest value should stay in the cache.
  std::int64_t best_passes() const;

 private:
  std::int64_t largest_ = 1;
  std::int64_t total_ = 1;
  bool on_host_ = true;
};

/// The length of chunks of at most `most` that cut `count` most evenly.
inline std::int64_t even_chunk(std::int64_t count, std::int64_t most) {
  return count <= most ? count : (count - 1) / ((count - 1) / most + 1) + 1;
}

}  // namespace tapegrad::detail

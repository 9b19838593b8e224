// Resampling one axis of a tensor with a table of weights.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::importer {

/// Places are worked out in float32, which counts no further.
inline constexpr std::int64_t longest_side = std::int64_t{1} << 24;

/// An axis on its way to another length. Both lengths are positive.
struct Side {
  int axis;
  std::int64_t from, to;

  std::int64_t inside(std::int64_t pixel) const { return std::clamp<std::int64_t>(pixel, 0, from - 1); }
};

/// Each new pixel as a weighted sum of `count` old ones.
class Blend {
 public:
  Blend(const Side& side, std::int64_t count);

  /// A source past an edge stands for the pixel at that edge.
  void set(std::int64_t pixel, std::int64_t term, std::int64_t source, double weight);

  /// Scales the weights of `pixel` to sum to 1, unless they all but cancel.
  void normalize(std::int64_t pixel);

  /// Resamples a floating tensor.
  Tensor operator()(const Tensor& x) const;

 private:
  std::size_t at(std::int64_t pixel, std::int64_t term) const {
    return static_cast<std::size_t>(term * side_.to + pixel);
  }

  Side side_;
  std::int64_t count_;
  std::vector<std::int64_t> sources_;
  std::vector<double> weights_;
};

/// Keys's cubic, whose slope at distance 1 is `slope`.
double keys_cubic(double distance, double slope);

}  // namespace tapegrad::importer

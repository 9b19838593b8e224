// Non-maximum suppression, which chooses boxes that score well and overlap little.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::importer {

struct SuppressionRule {
  std::int64_t most;
  float overlap_limit;
  float least_score = std::numeric_limits<float>::lowest();
  /// If it is positive, overlapping boxes lose score instead of being dropped.
  float softness = 0;
};

struct Candidate {
  std::size_t box;
  float score;
  float kept_share = 1;  // of its first score
};

/// How much two boxes overlap.
using Overlap = std::function<float(std::size_t, std::size_t)>;

/// Takes the best candidate, weakens those that overlap it, and repeats.
std::vector<Candidate> suppress(const Tensor& scores, const Overlap& overlap, const SuppressionRule& rule);

/// The same where each box is two opposite corners, and an overlap is an intersection over a union.
std::vector<Candidate> suppress_boxes(const Tensor& boxes, const Tensor& scores, const SuppressionRule& rule);

}  // namespace tapegrad::importer

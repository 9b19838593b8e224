#include "import/math/suppression.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"

namespace tapegrad::importer {

std::vector<Candidate> suppress(const Tensor& scores, const Overlap& overlap, const SuppressionRule& rule) {
  std::vector<Candidate> left, chosen;
  for (const float score : scores.to_vector<float>()) left.push_back({left.size(), score});
  const auto is_out = [&](const Candidate& candidate) { return !(candidate.score > rule.least_score); };
  std::erase_if(left, is_out);
  while (!left.empty() && std::ssize(chosen) < rule.most) {
    const auto best = std::ranges::max_element(left, {}, &Candidate::score);
    chosen.push_back(*best);
    left.erase(best);
    for (Candidate& other : left) {
      const float shared = overlap(other.box, chosen.back().box);
      if (rule.softness > 0) {
        const float share = std::exp(-0.5F / rule.softness * shared * shared);
        other.score *= share;
        other.kept_share *= share;
      } else if (shared > rule.overlap_limit) {
        other.score = rule.least_score;
      }
    }
    std::erase_if(left, is_out);
  }
  return chosen;
}

std::vector<Candidate> suppress_boxes(const Tensor& boxes, const Tensor& scores, const SuppressionRule& rule) {
  if (scores.rank() != 1 || boxes.shape() != Shape{scores.size(), 4}) {
    detail::fail<ShapeError>("NonMaxSuppression", "needs boxes[count, 4] and scores[count], not ", boxes, " and ",
                             scores, ".");
  }
  const std::vector<float> corners = boxes.to_vector<float>();
  const auto intersection = [&](std::size_t a, std::size_t b) {
    float area = 1;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const auto [a_low, a_high] = std::minmax(corners[4 * a + axis], corners[4 * a + axis + 2]);
      const auto [b_low, b_high] = std::minmax(corners[4 * b + axis], corners[4 * b + axis + 2]);
      area *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
    }
    return area;
  };
  const auto overlap = [&](std::size_t a, std::size_t b) {
    const float shared = intersection(a, b);
    return shared > 0 ? shared / (intersection(a, a) + intersection(b, b) - shared) : 0;
  };
  return suppress(scores, overlap, rule);
}

}  // namespace tapegrad::importer

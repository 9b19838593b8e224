#pragma once

#include <functional>
#include <vector>

#include "cli/console.hpp"
#include "cli/job.hpp"

namespace tapegrad::cli {

/// What one call of the model is given.
struct Batch {
  std::vector<Tensor> inputs;
  /// The weights for this output, or an undefined tensor for ones.
  std::function<Tensor(const Tensor& output)> weights;
  /// Whether it is known that the rows do not depend on one another.
  bool has_independent_rows = false;
};

/// Each of the job's results, from exactly one call of its model.
std::vector<Tensor> evaluate(const Job& job, const Batch& batch, Console& console);

}  // namespace tapegrad::cli

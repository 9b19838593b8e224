#include "autodiff/partial_sums.hpp"

#include <algorithm>

#include <tapegrad/ops/op_kinds.hpp>

namespace tapegrad::detail {

void PartialSums::end_run_if_due(Slot& slot, const Tensor& term) {
  // A deferred term may be a few elements of a large tensor, and ending a run costs all of those.
  if (recipe_of(term) && slot.terms < std::min<std::int64_t>(term.size() / run_length, UINT16_MAX)) return;
  slot.terms = 0;
  Tensor carried = std::move(slot.gradient);
  std::vector<Tensor>& runs = runs_[&slot];
  for (Tensor& run : runs) {
    if (!run.defined()) return std::swap(run, carried);
    accumulate(carried, std::move(run));
  }
  runs.push_back(std::move(carried));
}

void PartialSums::collect_runs(Slot& slot) {
  auto entry = runs_.extract(&slot);
  if (!entry) return;
  for (Tensor& run : entry.mapped()) accumulate(slot.gradient, std::move(run));
}

}  // namespace tapegrad::detail

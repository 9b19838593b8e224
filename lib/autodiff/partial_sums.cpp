#include "autodiff/partial_sums.hpp"

#include <tapegrad/ops/op_kinds.hpp>

#include "kernel/sparse.hpp"

namespace tapegrad::detail {

void PartialSums::end_run(Slot& slot, const Tensor& term) {
  slot.terms = 1;
  if (kernel::is_sparse(slot.gradient) && kernel::is_sparse(term)) return;  // such a sum is accurate at any length
  Tensor carried = std::move(slot.gradient);
  pool::Vector<Tensor>& runs = runs_[&slot];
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

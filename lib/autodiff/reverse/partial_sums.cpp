#include "autodiff/reverse/partial_sums.hpp"

#include <tapegrad/ops/op_kinds.hpp>

#include "launch/deferred/sparse.hpp"

namespace tapegrad::detail {

void PartialSums::end_run(TapeEntry& entry, const Tensor& term) {
  entry.terms = 1;
  if (kernel::is_sparse(entry.gradient) && kernel::is_sparse(term)) return;  // such a sum is accurate at any length
  Tensor carried = std::move(entry.gradient);
  pool::Vector<Tensor>& runs = runs_[&entry];
  for (Tensor& run : runs) {
    if (!run.defined()) return std::swap(run, carried);
    accumulate(carried, std::move(run));
  }
  runs.push_back(std::move(carried));
}

void PartialSums::collect_runs(TapeEntry& entry) {
  auto found = runs_.extract(&entry);
  if (!found) return;
  for (Tensor& run : found.mapped()) accumulate(entry.gradient, std::move(run));
}

}  // namespace tapegrad::detail

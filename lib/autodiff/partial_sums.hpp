#pragma once

#include "autodiff/recording.hpp"
#include "core/pooled_map.hpp"

namespace tapegrad::detail {

/// Keeps float32 gradients of very many terms accurate. A slot's own sum takes a run of terms, and the runs are added
/// pairwise, so that rounding grows with the logarithm of their number.
class PartialSums {
 public:
  /// Counts a term that is about to be added to the gradient of `slot`, which may begin a new run.
  void count(Slot& slot, const Tensor& term) {
    if (slot.dtype == float32 && ++slot.terms >= run_length) end_run(slot, term);
  }

  /// Makes the gradient of `slot` the sum of all its terms.
  void collect(Slot& slot) {
    if (slot.terms != 0 && !runs_.empty()) collect_runs(slot);
    slot.terms = 0;
  }

 private:
  static constexpr std::int64_t run_length = 128;

  void end_run(Slot& slot, const Tensor& term);
  void collect_runs(Slot& slot);

  /// Entry i is undefined, or the sum of 2 to the i runs.
  pool::Map<const Slot*, pool::Vector<Tensor>> runs_;
};

}  // namespace tapegrad::detail

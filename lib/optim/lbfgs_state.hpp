#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include <tapegrad/optim/lbfgs.hpp>

#include "optim/curvature.hpp"
#include "optim/objective.hpp"
#include "optim/saved_state.hpp"

namespace tapegrad::detail {

class LBFGSState final : public Resumable {
 public:
  /// An iteration works on a copy of this, and puts it back when nothing more can fail.
  struct Progress {
    Curvature curvature;
    std::int64_t iterations = 0;
    bool converged = false;
    /// The evaluation at which the last iteration ended, for the variables that it was given. It is only a cache.
    std::optional<Evaluation> reached;
    std::vector<Variable> listed;
  };

  explicit LBFGSState(const optim::LBFGSOptions& given) : options(given) {}

  SavedState save() override;
  std::vector<std::string> mismatches(const SavedState& candidate) override;
  std::function<void()> prepare_restore(const SavedState& state) override;

  Progress progress();
  void set_progress(Progress&& next);

  const optim::LBFGSOptions options;
  std::atomic<bool> warned_of_unconnected = false;

 private:
  std::mutex mutex_;
  Progress progress_;
};

struct LBFGSAccess {
  static const std::shared_ptr<LBFGSState>& state(const optim::LBFGS& optimizer) { return optimizer.state_; }
};

}  // namespace tapegrad::detail

// How a checkpoint takes, checks and restores the state of any optimizer.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad::optim {
class LBFGS;
class Optimizer;
}  // namespace tapegrad::optim

namespace tapegrad::detail {

/// All that an optimizer has learned since it was made. Its settings are not here: the program gives them again.
struct SavedState {
  /// The names have only letters, digits and underscores.
  using Tensors = std::map<std::string, Tensor>;

  struct Slots {
    Variable variable;
    Tensors tensors;
  };

  std::string kind;  // "Adam"
  std::int64_t iterations = 0;
  Tensors tensors;           // those that belong to no variable
  std::vector<Slots> slots;  // one for each living variable that has any

  // These are not saved, but a run cannot be resumed without them.
  std::vector<Variable> trained = {};        // the living variables that it has updated, with slots or without
  std::vector<Variable> plateau_state = {};  // of each ReduceOnPlateau that its rate follows
};

/// The state behind an optimizer's handle derives from this.
class Resumable {
 public:
  Resumable() = default;
  Resumable(const Resumable&) = delete;
  Resumable& operator=(const Resumable&) = delete;
  virtual ~Resumable() = default;

  /// A snapshot from between two steps. It copies no elements, and no later step changes it.
  virtual SavedState save() = 0;

  /// One sentence for each reason why `candidate` cannot be restored. Its tensors may be on any device.
  virtual std::vector<std::string> mismatches(const SavedState& candidate) = 0;

  /// The first phase of restoring a `state` that has no mismatches: it does all that could fail, and changes nothing.
  /// The returned function commits the change, and cannot fail. Call it at most once, while this object is alive. It
  /// replaces the whole state, so a variable that has no slots in `state` starts afresh. The caller checks
  /// `updates_allowed()`.
  virtual std::function<void()> prepare_restore(const SavedState& state) = 0;
};

std::shared_ptr<Resumable> resumable_of(const optim::Optimizer& optimizer);
std::shared_ptr<Resumable> resumable_of(const optim::LBFGS& optimizer);

}  // namespace tapegrad::detail

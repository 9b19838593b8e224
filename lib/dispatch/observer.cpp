#include "dispatch/observer.hpp"

#include <algorithm>
#include <utility>

namespace tapegrad::detail {
namespace {

constinit thread_local Observer* newest = nullptr;

// Hides an observer's own ops.
class Unobserved {
 public:
  Unobserved() : observers_(std::exchange(thread_state.observers, 0)) {}
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;
  ~Unobserved() { thread_state.observers = observers_; }

 private:
  NoRecording unrecorded_;
  int observers_;
};

}  // namespace

Observer::Observer() : older_(std::exchange(newest, this)) { ++thread_state.observers; }

Observer::~Observer() {
  Observer** link = &newest;
  while (*link && *link != this) link = &(*link)->older_;
  if (!*link) return;
  *link = older_;
  --thread_state.observers;
}

ObservedStep::ObservedStep(const Step& step) : step_(step) {
  const Unobserved hidden;
  try {
    for (Observer* observer = newest; observer; observer = observer->older_) {
      begun_.reserve(begun_.size() + 1);
      observer->begin(step_);
      begun_.push_back(observer);
    }
  } catch (...) {
    end({});
    throw;
  }
}

ObservedStep::~ObservedStep() {
  const Unobserved hidden;
  end({});
}

void ObservedStep::end(std::span<const Tensor> results) noexcept {
  // Going by the live list skips an observer that the step itself destroyed.
  for (Observer* observer = newest; observer; observer = observer->older_) {
    if (std::ranges::find(begun_, observer) != begun_.end()) observer->end(step_, results);
  }
  begun_.clear();
}

void ObservedStep::finish(std::span<const Tensor> results) {
  const Unobserved hidden;
  end(results);
  for (Observer* observer = newest; observer; observer = observer->older_) observer->inspect(step_, results);
}

}  // namespace tapegrad::detail

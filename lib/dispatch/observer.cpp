#include "dispatch/observer.hpp"

#include <typeinfo>
#include <utility>

namespace tapegrad::detail {
namespace {

constinit thread_local Observer* newest = nullptr;
constinit thread_local std::uint64_t next_serial = 0;

}  // namespace

Observer::Observer() : older_(std::exchange(newest, this)), serial_(next_serial++) { ++thread_state.observers; }

Observer::~Observer() {
  Observer** link = &newest;
  while (*link && *link != this) link = &(*link)->older_;
  if (!*link) return;
  *link = older_;
  --thread_state.observers;
}

bool Observer::observes_this_thread() const {
  const Observer* other = newest;
  while (other && other != this) other = other->older_;
  return other != nullptr;
}

bool Observer::is_superseded() const {
  for (const Observer* other = newest; other && other != this; other = other->older_) {
    if (typeid(*other) == typeid(*this)) return true;
  }
  return false;
}

bool inputs_are_read() {
  for (const Observer* observer = newest; observer && is_observed(); observer = observer->older_) {
    if (observer->reads_inputs()) return true;
  }
  return false;
}

ObservedStep::ObservedStep(const Step& step) : step_(step), first_begun_(next_serial), past_begun_(next_serial) {
  const Unobserved hidden;
  try {
    for (Observer* observer = newest; observer; observer = observer->older_) {
      observer->begin(step_);
      first_begun_ = observer->serial_;
    }
  } catch (...) {
    end({});
    throw;
  }
}

ObservedStep::~ObservedStep() {
  if (first_begun_ == past_begun_) return;
  const Unobserved hidden;
  end({});
}

void ObservedStep::end(std::span<const Tensor> results) noexcept {
  for (Observer* observer = newest; observer; observer = observer->older_) {
    if (first_begun_ <= observer->serial_ && observer->serial_ < past_begun_) observer->end(step_, results);
  }
  first_begun_ = past_begun_;
}

void ObservedStep::finish(std::span<const Tensor> results) {
  const Unobserved hidden;
  end(results);
  for (Observer* observer = newest; observer; observer = observer->older_) observer->inspect(step_, results);
}

}  // namespace tapegrad::detail

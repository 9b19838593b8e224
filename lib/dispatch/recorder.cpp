#include "dispatch/recorder.hpp"

#include <algorithm>
#include <utility>

#include "core/block.hpp"
#include "core/fail.hpp"
#include "dispatch/override.hpp"

namespace tapegrad {
namespace detail {
namespace {

void recount() noexcept {
  const Recorders* recorders = thread_state.recorders;
  const auto listens = [](const auto& recorder) { return recorder->listens(); };
  thread_state.listening = recorders ? static_cast<int>(std::ranges::count_if(*recorders, listens)) : 0;
}

// The stack exists only while it has members, so that tapes work even in the destructors of static objects.
void remove_recorders(const auto& doomed) noexcept {
  Recorders*& recorders = thread_state.recorders;
  if (!recorders) return;
  for (std::size_t i = recorders->size(); i-- > 0;) {
    if (doomed(*(*recorders)[i])) recorders->erase(recorders->begin() + static_cast<std::ptrdiff_t>(i));
  }
  if (recorders->empty()) {
    std::destroy_at(recorders);
    pool::release(std::exchange(recorders, nullptr), sizeof(Recorders));
  }
  recount();
}

// Releases the recorders that a thread still has when it exits: those that other threads own or stopped.
struct LastResort {
  LastResort() = default;
  LastResort(const LastResort&) = delete;
  LastResort& operator=(const LastResort&) = delete;
  ~LastResort() {
    remove_recorders([](const Recorder&) { return true; });
  }
};

void tell_recorders(const Application& application) {
  // Tapes hear first, so that they know the outputs when they hear the ops that compute tangents from them.
  bool any_run_ops = false;
  for (const auto& recorder : *thread_state.recorders) {
    any_run_ops |= recorder->runs_ops();
    if (!recorder->runs_ops() && recorder->listens()) recorder->record(application);
  }
  if (!any_run_ops) return;
  const Recorders present = *thread_state.recorders;  // a rule may start and stop others
  for (const auto& recorder : present) {
    if (recorder->runs_ops() && recorder->listens()) recorder->record(application);
  }
}

void for_each_older(std::uint64_t serial, void (Recorder::*action)() noexcept) noexcept {
  if (!thread_state.recorders) return;
  for (const auto& recorder : *thread_state.recorders) {
    if (recorder->serial() < serial) ((*recorder).*action)();
  }
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState thread_state{};

Recorder::Recorder(bool runs_ops) : serial_(thread_state.next_serial++), runs_ops_(runs_ops) {}

void Recorder::start() {
  thread_local const LastResort last_resort;
  remove_recorders([](const Recorder& recorder) { return recorder.abandoned_.load(std::memory_order_acquire); });
  Recorders*& recorders = thread_state.recorders;
  if (!recorders) recorders = new (pool::allocate(sizeof(Recorders))) Recorders;
  recorders->push_back(shared_from_this());
  recount();
}

void Recorder::stop() noexcept {
  if (!on_own_thread()) return abandoned_.store(true, std::memory_order_release);
  remove_recorders([this](const Recorder& recorder) { return &recorder == this; });
}

void Recorder::pause() noexcept {
  if (pauses_++ == 0) recount();
}

void Recorder::resume() noexcept {
  if (--pauses_ == 0) recount();
}

void Recorder::check_thread(std::string_view op) const {
  if (!on_own_thread()) {
    fail<GradientError>(op, "it records on the thread that made it, and cannot be used from another. Give each ",
                        "thread its own.");
  }
}

void record(const Application& application) {
  if (thread_state.listening == 0 || !application.op.differentiable) return;
  if (thread_state.overrides > 0) {
    if (const auto* found = find_override(application.op.name)) {
      return tell_recorders({(*found)->definition, found, application.inputs, application.outputs});
    }
  }
  tell_recorders(application);
}

unsigned kept_inputs(const OpDefinition& op, Inputs inputs) {
  if (thread_state.listening == 0 || !op.differentiable) return 0;
  if (thread_state.overrides > 0) return ~0U;
  Keeps keeps = Keeps::nothing;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto tracks = [&](const auto& recorder) { return recorder->listens() && recorder->tracks(*inputs[i]); };
    if (inputs[i]->defined() && std::ranges::any_of(*thread_state.recorders, tracks)) keeps = keeps | op.keeps_for(i);
  }
  unsigned kept = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // One tensor may be several inputs.
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      if (keeps_input(keeps, j) && TensorAccess::block(*inputs[i]) == TensorAccess::block(*inputs[j])) kept |= 1U << i;
    }
  }
  return kept;
}

}  // namespace detail

bool is_recording() { return detail::thread_state.listening > 0; }

NoRecording::NoRecording() : first_unaffected_(detail::thread_state.next_serial) {
  detail::for_each_older(first_unaffected_, &detail::Recorder::pause);
}

NoRecording::~NoRecording() { detail::for_each_older(first_unaffected_, &detail::Recorder::resume); }

}  // namespace tapegrad

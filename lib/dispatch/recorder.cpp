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

void remove_abandoned() noexcept {
  remove_recorders([](const Recorder& recorder) { return recorder.abandoned(); });
}

std::uint64_t thread_number() {
  if (thread_state.number == 0) thread_state.number = fresh_id();
  return thread_state.number;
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

[[gnu::noinline]] void tell_recorders(const Application& application) {
  const Recorders present = *thread_state.recorders;  // a rule may start and stop others
  // Tapes hear first, so that they know the outputs when they hear the ops that compute tangents from them.
  for (const bool runs_ops : {false, true}) {
    for (const auto& recorder : present) {
      if (recorder->runs_ops() == runs_ops && recorder->listens()) recorder->record(application);
    }
  }
  if (std::ranges::any_of(present, &Recorder::abandoned)) remove_abandoned();
}

void for_each_older(std::uint64_t serial, void (Recorder::*action)() noexcept) noexcept {
  if (!thread_state.recorders) return;
  for (const auto& recorder : *thread_state.recorders) {
    if (recorder->serial() < serial) ((*recorder).*action)();
  }
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState thread_state{};

Recorder::Recorder(bool runs_ops)
    : serial_(thread_state.next_serial++), thread_(thread_number()), runs_ops_(runs_ops) {}

void Recorder::start() {
  thread_local const LastResort last_resort;
  remove_abandoned();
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

Recorders listening_recorders() {
  Recorders listening;
  if (thread_state.recorders) {
    std::ranges::copy_if(*thread_state.recorders, std::back_inserter(listening), &Recorder::listens);
  }
  return listening;
}

void record(const Application& application) {
  if (thread_state.listening == 0 || !application.op.differentiable) return;
  const auto* found = thread_state.overrides > 0 ? find_override(application.op.name) : nullptr;
  if (found) return tell_recorders({(*found)->definition, found, application.inputs, application.outputs});
  const Recorders& recorders = *thread_state.recorders;
  for (const auto& recorder : recorders) {
    if (recorder->runs_ops() || recorder->abandoned()) return tell_recorders(application);
  }
  for (const auto& tape : recorders) {
    if (tape->listens()) tape->record(application);
  }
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

bool is_recording() {
  return detail::thread_state.listening > 0 &&
         std::ranges::any_of(*detail::thread_state.recorders, &detail::Recorder::listens);
}

NoRecording::NoRecording() : first_unaffected_(detail::thread_state.next_serial) {
  detail::for_each_older(first_unaffected_, &detail::Recorder::pause);
}

NoRecording::~NoRecording() { detail::for_each_older(first_unaffected_, &detail::Recorder::resume); }

}  // namespace tapegrad

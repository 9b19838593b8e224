// Listeners that see every op and derivative rule that a thread runs, recorded or not.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <tapegrad/dispatch/op.hpp>
#include <tapegrad/dispatch/phase.hpp>

#include "dispatch/recorder.hpp"

namespace tapegrad::detail {

/// An op, or a rule of one. Invocations nest: a rule runs ops.
struct Invocation {
  std::string_view op;
  OpPhase phase;
  Inputs inputs;                             // for a rule, the cotangents or tangents, some of which may be undefined
  const OpCall* call;                        // for a rule, the call that it differentiates
  const OpDefinition* definition = nullptr;  // for an op
  const void* attributes = nullptr;
};

/// Observes this thread from its construction to its destruction, which must be on the same thread. Ops that an
/// observer runs are not observed or recorded.
class Observer {
 public:
  Observer();
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer();

  virtual void begin(const Invocation& invocation) = 0;
  /// Called once for each `begin`, with no results if the invocation threw.
  virtual void end(const Invocation& invocation, std::span<const Tensor> results) noexcept = 0;
  /// Called after `end` for an invocation that succeeded. It may throw.
  virtual void inspect(const Invocation& /*invocation*/, std::span<const Tensor> /*results*/) {}

  /// Whether it looks at the elements of inputs after an invocation, so that no op may overwrite them.
  virtual bool reads_inputs() const { return false; }

  bool observes_this_thread() const;

 protected:
  /// Whether a newer observer of the same type is at work on this thread.
  bool is_superseded() const;

 private:
  friend class ObservedInvocation;
  friend class ScopeStack<Observer>;

  Observer* older_ = nullptr;
  std::uint64_t serial_ = thread_state.next_serial++;
};

inline bool is_observed() { return thread_state.observing > 0; }

/// Whether any of this thread's observers `reads_inputs`.
bool inputs_are_read();

/// Hides ops from the observers while it lives, and unless they are `recorded`, from the recorders too.
class Unobserved {
 public:
  explicit Unobserved(bool recorded = false) : observing_(std::exchange(thread_state.observing, 0)) {
    if (!recorded) unrecorded_.emplace();
  }
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;
  ~Unobserved() { thread_state.observing = observing_; }

 private:
  std::optional<NoRecording> unrecorded_;
  int observing_;
};

/// Reports one invocation to the observers.
class ObservedInvocation {
 public:
  explicit ObservedInvocation(const Invocation& invocation);
  ObservedInvocation(const ObservedInvocation&) = delete;
  ObservedInvocation& operator=(const ObservedInvocation&) = delete;
  ~ObservedInvocation();

  void finish(std::span<const Tensor> results);

 private:
  void end(std::span<const Tensor> results) noexcept;

  Invocation invocation_;
  // The serials of the observers that are owed an `end`. The invocation itself may make and destroy observers.
  std::uint64_t first_begun_;
  std::uint64_t past_begun_;
};

}  // namespace tapegrad::detail

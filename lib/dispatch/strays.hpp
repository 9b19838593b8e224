// A recorder records only its own thread. A value that another thread computes from what it tracks is a stray: it would
// pass for a constant. So strays are marked as they are made, ops hand the mark on, and a derivative of one is refused.
//
// A thread is "in session" while it has recorders, and the values that they track name that session. A clock ticks at
// the start of each recorder, since a value from before that is a true constant.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include <tapegrad/dispatch/op.hpp>
#include <tapegrad/dispatch/variable.hpp>

#include "core/block.hpp"
#include "dispatch/thread_state.hpp"

namespace tapegrad::detail {

extern constinit std::atomic<int> live_sessions;

/// Which threads touched a variable, or the values of a session, and when they last did.
class Visits {
 public:
  void note(std::uint32_t thread, std::uint64_t time);
  /// Whether `thread` has visited since `time`, or if that is 0, any thread but the calling one.
  bool any_since(std::uint64_t time, std::uint32_t thread) const;

 private:
  struct Visit {
    std::uint32_t thread;
    std::uint64_t time;
  };
  pool::Vector<Visit> visits_;
};

/// Advances the clock, and gives the new time.
std::uint64_t tick();

void open_session();
void close_session() noexcept;
bool is_live_session(std::uint64_t session);
/// This thread's identity, for another to borrow.
ThreadIdentity lent_identity();

/// Notes that a recorder of this thread tracks a result that no other thread has seen yet.
inline void claim_result(const Tensor& tensor) {
  block_of(tensor).tracker.store(thread_state.identity.session, std::memory_order_relaxed);
}
/// The same for a tensor that other threads may share and track too.
void claim_shared(const Tensor& tensor);

inline bool others_record() {
  return live_sessions.load(std::memory_order_relaxed) > (thread_state.identity.session != 0 ? 1 : 0);
}

/// Whether the result of an op on `inputs` may need a mark.
inline bool may_stray(Inputs inputs) {
  if (has_one_thread()) return false;
  return others_record() || std::ranges::any_of(inputs, [](const Tensor* x) { return block_of(*x).stray_mark != 0; });
}

inline bool is_marked(const Tensor& tensor) { return block_of(tensor).stray_mark != 0; }

/// For a new derivative of `target`, which rules may have computed without ops.
inline void inherit_mark(const Tensor& derivative, const Tensor& target) {
  if (is_marked(target)) block_of(derivative).stray_mark = block_of(target).stray_mark;
}

/// Unmarks a result that a user's rule accounts for, if it strayed only since `time`, within its own computation, and
/// no other thread has read a variable since.
void forgive_stray(const Tensor& result, std::uint64_t time);

/// The mark of what derives from values with both of these.
std::uint64_t merged_marks(std::uint64_t a, std::uint64_t b);

void mark_strays(Inputs inputs, std::span<const Tensor> outputs);
void mark_read(const Variable& variable, const Tensor& snapshot);

/// Whether `target` is a stray for a recorder of this thread that began at `time`, by way of what that tracks, or of
/// `variable`.
bool strayed_from_session(const Tensor& target, std::uint64_t time);
bool strayed_from(const Variable& variable, const Tensor& target, std::uint64_t time);

/// Whether another thread has used any value of this one's session since `time`.
bool was_visited_since(std::uint64_t time);

[[noreturn]] void refuse_stray(std::string_view op);

}  // namespace tapegrad::detail

// Recorders are not safe to share, so a worker queues its ops, and the thread that owns them records those before its
// own next one.
#pragma once

#include "dispatch/recorder.hpp"

namespace tapegrad::detail {

void record_queued_ops();

inline void catch_up_with_workers() {
  if (thread_state.contexts.newest()) [[unlikely]]
    record_queued_ops();
}

/// Keeps the ops of the present contexts waiting while it lives, for a recorder that is in the middle of another op.
class WorkersWait {
 public:
  WorkersWait() : former_(std::exchange(thread_state.first_ready_context, thread_state.next_serial)) {}
  WorkersWait(const WorkersWait&) = delete;
  WorkersWait& operator=(const WorkersWait&) = delete;
  ~WorkersWait() { thread_state.first_ready_context = former_; }

 private:
  std::uint64_t former_;
};

}  // namespace tapegrad::detail

#pragma once

#include <cstdint>

#include "dispatch/thread_state.hpp"

namespace tapegrad::detail {

/// For work that runs in the middle of a function but is no part of it, as an accumulator's forward rule does. While
/// this lives, it pauses the accumulators and followers whose serial is `first` or later, and sets such interceptors
/// aside. Tapes go on recording.
class SetAside {
 public:
  explicit SetAside(std::uint64_t first);
  SetAside(const SetAside&) = delete;
  SetAside& operator=(const SetAside&) = delete;
  ~SetAside();

  const Recorders& paused() const { return paused_; }

 private:
  void count_asides(int change) const;

  std::uint64_t first_;
  std::uint64_t past_ = thread_state.next_serial;
  Recorders paused_;
};

}  // namespace tapegrad::detail

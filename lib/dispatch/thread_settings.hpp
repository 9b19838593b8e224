#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "dispatch/thread_state.hpp"

namespace tapegrad::detail {

/// A thread's gradient overrides and default device, saved for a later run of a function or for another thread.
class ThreadSettings {
 public:
  /// What becomes of the overrides that the restoring thread has already.
  enum class OwnOverrides : std::uint8_t { hidden, kept };

  /// While it lives, they are this thread's.
  class Restored {
   public:
    Restored(const ThreadSettings& settings, OwnOverrides own);
    Restored(const Restored&) = delete;
    Restored& operator=(const Restored&) = delete;
    ~Restored();

   private:
    DeviceScope device_;
  };

  static ThreadSettings current();

 private:
  std::vector<std::shared_ptr<const Override>> overrides_;
  Device device_ = Device::cpu();
};

}  // namespace tapegrad::detail

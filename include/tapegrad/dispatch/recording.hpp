#pragma once

#include <cstdint>

#include <tapegrad/core/export.hpp>

namespace tapegrad {

/// Whether any tape or forward accumulator is listening to this thread's ops.
TAPEGRAD_API bool is_recording();

/// Pauses every tape and forward accumulator of this thread while it lives. One that is made inside it still records,
/// so a function that takes a gradient of its own works anywhere. What it computes is a constant to other threads' too.
class TAPEGRAD_API NoRecording {
 public:
  [[nodiscard]] NoRecording();
  NoRecording(const NoRecording&) = delete;
  NoRecording& operator=(const NoRecording&) = delete;
  ~NoRecording();

 private:
  std::uint64_t first_unaffected_;
};

}  // namespace tapegrad

// Running a library that cannot be trusted with a damaged file where its failure does no harm.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace tapegrad::importer {

// UndefinedBehaviorSanitizer checks an object's type through a pipe, and takes a failure to open that for a fault.
#ifndef __has_feature
inline constexpr bool child_opens_no_files = true;
#else
inline constexpr bool child_opens_no_files = !__has_feature(undefined_behavior_sanitizer);
#endif

/// A forked copy of this thread, which can open no file, and whose only effect is what it writes to a pipe.
class ChildProcess {
 public:
  struct Limits {
    /// Beyond what the process has already.
    std::uint64_t memory_bytes;
    /// Of processor time.
    unsigned seconds;
  };

  /// Sends bytes to the parent.
  using Write = std::function<void(std::span<const std::byte>)>;

  /// Starts `work`, which may use nothing that another thread could have locked, and so no tensor.
  ChildProcess(const Limits& limits, const std::function<void(const Write&)>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { wait(); }

  /// Fills `destination` with what it wrote next, unless it ends before that.
  [[nodiscard]] bool read(std::span<std::byte> destination) const;

  /// Stops reading, waits for its end, and tells how that came, as in "crashed".
  std::string_view wait();

 private:
  pid_t id_ = -1;
  int pipe_ = -1;
};

}  // namespace tapegrad::importer

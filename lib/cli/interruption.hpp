// Ending on a signal without leaving files behind. A thread waits for the signals, so the answer is prompt even
// during a long op or a blocked read, and cleaning up is ordinary code.
#pragma once

#include <functional>
#include <mutex>

namespace tapegrad::cli {

/// From now on SIGINT, SIGTERM and SIGHUP run the clean-up before they end the process, and a closed pipe or a limit
/// on file size is an error of the write. It must be called before any other thread starts.
void watch_signals();

/// Ends the process quietly, as other commands end, if it has written to a closed pipe.
void end_if_pipe_closed();

/// Holds those signals back while the result lives.
[[nodiscard]] std::unique_lock<std::recursive_mutex> postpone_signals();

/// Sets what runs, on another thread, before a signal ends the process. It may be empty.
void set_clean_up(std::function<void()> clean_up);

}  // namespace tapegrad::cli

// The worker threads of each thread that runs large ops.
#pragma once

namespace tapegrad::cpu {

constexpr int most_threads = 1024;

/// Calls `part(closure, index)` for each index below `parts`, on this thread and on up to `parts - 1` workers, which
/// round as this thread does and never trap. One thread may get several parts, so no part may wait for another.
void run_on_team(int parts, void (*part)(const void* closure, int index), const void* closure);

}  // namespace tapegrad::cpu

// Looking at the library's workers from inside them.
#pragma once

#include <array>
#include <atomic>
#include <thread>

#include "cpu/parallel.hpp"

namespace tapegrad::testing {

/// What `work()` returns on this thread, and on each of `Count - 1` workers. It never ends if there are fewer.
template <int Count>
auto on_team(const auto& work) {
  std::array<decltype(work()), Count> results{};
  std::atomic<int> arrived = 0;
  cpu::for_each_part(Count, Count, [&](int part, std::int64_t, std::int64_t) {
    for (++arrived; arrived < Count;) std::this_thread::yield();
    results[part] = work();
  });
  return results;
}

}  // namespace tapegrad::testing

// Timing for sweeps, whose many cases each get a few milliseconds.
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <string>

namespace timing {

// Seconds per call, over a batch that lasts at least two milliseconds.
double seconds(const auto& call) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  for (long calls = 1;; calls *= 2) {
    for (long i = calls / 2; i < calls; ++i) call();
    const double elapsed = std::chrono::duration<double>(Clock::now() - start).count();
    if (elapsed >= 2e-3) return elapsed / static_cast<double>(calls);
  }
}

// Whether part of `name` matches one of the shell patterns, or there are none.
inline bool selected(const std::string& name, std::span<char*> patterns) {
  return patterns.empty() || std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
           return fnmatch(('*' + pattern + '*').c_str(), name.c_str(), 0) == 0;
         });
}

}  // namespace timing

#pragma once

#include <cstdint>

namespace tapegrad::cpu {

/// How many threads to use for `items`, if each takes as long as adding `cost` elements. Small jobs get one.
int threads_for(std::int64_t items, std::int64_t cost);

void run_on_threads(int threads, void (*part)(const void* closure, int index), const void* closure);

/// How many jobs this thread has run in parallel. Tests use it to confirm that an op was large enough to use threads.
std::uint64_t shared_jobs();

/// Splits [0, items) evenly into `parts` ranges, and calls `body(part, first, last)` for each, on at most `parts`
/// threads. `body` must not throw, and no part may wait for another.
template <class Body>
void for_each_part(int parts, std::int64_t items, const Body& body) {
  if (parts == 1) return body(0, std::int64_t{0}, items);
  const auto run = [&](int part) { body(part, items * part / parts, items * (part + 1) / parts); };
  run_on_threads(parts, [](const void* closure, int part) { (*static_cast<decltype(&run)>(closure))(part); }, &run);
}

/// Calls `body(first, last)`, which must not throw, for ranges that cover [0, items). No result may depend on where
/// they are cut.
template <class Body>
void parallel_for(std::int64_t items, std::int64_t cost, const Body& body) {
  for_each_part(threads_for(items, cost), items,
                [&](int, std::int64_t first, std::int64_t last) { body(first, last); });
}

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

}  // namespace tapegrad::cpu

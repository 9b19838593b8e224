// Running work on other threads. Catch2's checks are not thread-safe, so workers only hand back results.
#pragma once

#include <future>
#include <latch>
#include <utility>
#include <vector>

#include "catch.hpp"

namespace tapegrad::testing {

auto in_background(auto work) { return std::async(std::launch::async, std::move(work)); }

/// What `work(0)` to `work(count - 1)` return, on new threads that start together and have all ended by then.
auto on_threads(int count, const auto& work) {
  using Result = decltype(work(0));
  std::latch ready(count);
  std::vector<std::future<Result>> futures;
  futures.reserve(count);
  for (int thread = 0; thread < count; ++thread) {
    futures.push_back(in_background([&, thread] {
      ready.arrive_and_wait();
      return work(thread);
    }));
  }
  std::vector<Result> results;
  results.reserve(count);
  for (auto& future : futures) results.push_back(future.get());
  return results;
}

/// Checks that `work`, which counts its own wrong results, counts none on any of `count` threads.
void check_none_wrong(int count, const auto& work) { CHECK(on_threads(count, work) == std::vector<int>(count)); }

/// 1 unless every element of `x` is `value`, and then 0.
inline int unless_all(const Tensor& x, double value) {
  return std::ranges::all_of(x.to_vector<double>(), [value](double element) { return element == value; }) ? 0 : 1;
}

}  // namespace tapegrad::testing

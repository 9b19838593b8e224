#include "cpu/parallel.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include <tapegrad/core/runtime.hpp>

#include "core/fail.hpp"
#include "cpu/team.hpp"

namespace tapegrad {
namespace {

// About 5 microseconds of additions. Handing a job to other threads costs nearly 2.
constexpr double work_per_thread = 1 << 15;

std::atomic<int> chosen_threads = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local int scoped_threads = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t jobs = 0;

int checked_count(std::string_view op, int count) {
  if (count < 1 || count > cpu::most_threads) {
    detail::fail<ValueError>(op, "the count must be from 1 to ", cpu::most_threads, ", not ", count, ".");
  }
  return count;
}

}  // namespace

void set_num_threads(int count) { chosen_threads = checked_count("set_num_threads", count); }

int num_threads() {
  const int chosen = scoped_threads > 0 ? scoped_threads : chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : omp_get_max_threads();
}

ThreadScope::ThreadScope(int count) : previous_(std::exchange(scoped_threads, checked_count("ThreadScope", count))) {}
ThreadScope::~ThreadScope() { scoped_threads = previous_; }

int cpu::threads_for(std::int64_t items, std::int64_t cost) {
  const double worthwhile = static_cast<double>(items) * static_cast<double>(cost) / work_per_thread;
  // Inside a program's own parallel region, the cores are busy already.
  if (worthwhile < 2 || omp_in_parallel() != 0) return 1;
  const int allowed = std::min({num_threads(), omp_get_thread_limit(), most_threads});
  return static_cast<int>(std::min({worthwhile, static_cast<double>(items), static_cast<double>(allowed)}));
}

void cpu::run_on_threads(int threads, void (*part)(const void*, int), const void* closure) {
  ++jobs;
  run_on_team(threads, part, closure);
}

std::uint64_t cpu::shared_jobs() { return jobs; }

}  // namespace tapegrad

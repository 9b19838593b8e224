#include "core/process_locks.hpp"

#include <pthread.h>

#include <array>
#include <cstddef>

namespace tapegrad::detail {
namespace {

// Each has a cache line to itself.
struct alignas(64) Padded {
  std::mutex mutex;
};

constinit std::array<Padded, static_cast<std::size_t>(ProcessLock::pool) + 1> mutexes;

void lock_all() {
  for (Padded& each : mutexes) each.mutex.lock();
}

void unlock_all() {
  for (Padded& each : mutexes) each.mutex.unlock();
}

// It runs before the program's own statics are made.
[[gnu::constructor(101)]] void lock_around_forks() { pthread_atfork(lock_all, unlock_all, unlock_all); }

}  // namespace

std::mutex& mutex_of(ProcessLock lock) { return mutexes[static_cast<std::size_t>(lock)].mutex; }

}  // namespace tapegrad::detail

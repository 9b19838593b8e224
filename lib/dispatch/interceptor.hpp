// Scopes that stand between a thread and the library's mutable state: variables and random generators.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>

#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad::detail {

/// What a read of a variable gives.
struct Reading {
  Tensor value;
  bool substituted;  // derivatives flow to `value` itself, and not to the variable
};

/// A place in a stream of Philox blocks.
struct StreamPosition {
  std::uint64_t key = 0;
  std::uint64_t counter = 0;
};

/// Intercepts for its thread from its construction to its destruction. The newest is asked first, and each method here
/// passes the question on, to the next older one or at last to the state itself.
class Interceptor {
 public:
  Interceptor();
  Interceptor(const Interceptor&) = delete;
  Interceptor& operator=(const Interceptor&) = delete;
  virtual ~Interceptor();

  virtual Reading read(const Variable& variable);
  virtual StreamPosition draw(const std::function<StreamPosition()>& advance);
  virtual bool allows_updates() const;

 private:
  Interceptor* older_;
};

Reading read_variable(const Variable& variable);

/// Where a random op takes its numbers from. `advance` moves its generator on, and gives where that was.
StreamPosition draw_position(const std::function<StreamPosition()>& advance);

/// Whether assignments, optimizer steps and seeding take effect. They do not while a function is replayed.
bool updates_allowed();

/// While it lives, this thread has said whose substitutes it reads, and those of other threads are no concern of it.
class OwnReads {
 public:
  OwnReads();
  OwnReads(const OwnReads&) = delete;
  OwnReads& operator=(const OwnReads&) = delete;
  ~OwnReads();
};

/// The head of this thread's chain, or null. Another thread may ask it under `lock_interceptors`.
Interceptor* newest_interceptor();
std::unique_lock<std::recursive_mutex> lock_interceptors();

}  // namespace tapegrad::detail

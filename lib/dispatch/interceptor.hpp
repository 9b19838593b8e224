// Scopes that stand between a thread and the library's mutable state: variables and random generators.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>

#include <tapegrad/dispatch/variable.hpp>

#include "dispatch/thread_state.hpp"

namespace tapegrad::detail {

/// What a read of a variable gives.
struct Reading {
  Tensor value;
  std::uint64_t substituted_at = 0;  // the `tick` at which the `Substitute` that gave it began, if one did

  /// If so, derivatives flow to `value` itself, and not to the variable.
  bool substituted() const { return substituted_at != 0; }
};

/// A place in a stream of Philox blocks.
struct StreamPosition {
  std::uint64_t key = 0;
  std::uint64_t counter = 0;
};

/// Intercepts for its thread from its construction to its destruction. The newest is asked first, and each method here
/// passes the call on, to the next older one or at last to the state itself.
class Interceptor {
 public:
  Interceptor();
  Interceptor(const Interceptor&) = delete;
  Interceptor& operator=(const Interceptor&) = delete;
  virtual ~Interceptor();

  virtual Reading read(const Variable& variable);
  virtual StreamPosition draw(const std::function<StreamPosition()>& advance);
  virtual bool allows_updates() const;

  /// The newest in `stack` that began before the scope with this serial, or null. Another thread may ask under
  /// `lock_interceptors`.
  static Interceptor* newest_before(std::uint64_t serial, const ScopeStack<Interceptor>& stack);

 protected:
  /// Whether a `SetAside` covers it. One that follows a single function then passes everything on.
  bool is_aside() const { return asides_ > 0; }

 private:
  friend class ScopeStack<Interceptor>;
  friend class SetAside;

  Interceptor* older_ = nullptr;
  std::uint64_t serial_ = thread_state.next_serial++;
  int asides_ = 0;
};

Reading read_variable(const Variable& variable);

/// Where a random op takes its numbers from. `advance` moves its generator on, and gives where that was.
StreamPosition draw_position(const std::function<StreamPosition()>& advance);

/// Whether assignments, optimizer steps and seeding take effect. They do not while a function is replayed.
bool updates_allowed();

/// While it lives, this thread may read a variable for which another thread has a `Substitute`. That is otherwise an
/// error on a thread with no scope of its own, which is probably working for the other.
class OwnReads {
 public:
  OwnReads() { ++thread_state.own_reads; }
  OwnReads(const OwnReads&) = delete;
  OwnReads& operator=(const OwnReads&) = delete;
  ~OwnReads() { --thread_state.own_reads; }
};

/// Held while a worker, or the thread that owns them, asks interceptors that a `ThreadContext` shares.
std::unique_lock<std::recursive_mutex> lock_interceptors();

}  // namespace tapegrad::detail

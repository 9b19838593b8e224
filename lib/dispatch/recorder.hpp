// The stack of tapes and forward accumulators that listen to a thread's ops.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include <tapegrad/dispatch/op.hpp>
#include <tapegrad/dispatch/variable.hpp>

#include "core/pool.hpp"

namespace tapegrad::detail {

/// An op that has just run.
struct Application {
  const OpDefinition& op;
  const void* attributes;
  Inputs inputs;
  std::span<const Tensor> outputs;
};

class Recorder : public std::enable_shared_from_this<Recorder> {
 public:
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder() = default;

  virtual void record(const Application& application) = 0;
  virtual bool tracks(const Tensor& tensor) const = 0;
  /// Called before a read of `variable` is recorded.
  virtual void notice(const Variable& /*variable*/) {}
  /// Whether it listens to one function, of which the forward rules of older accumulators are no part.
  virtual bool follows_one_function() const { return false; }

  /// Joins and leaves the stack of its thread, once each. Any thread may stop it.
  void start();
  void stop() noexcept;
  void pause() noexcept;
  void resume() noexcept;

  bool abandoned() const { return abandoned_.load(std::memory_order_acquire); }
  bool listens() const { return pauses_ == 0 && !abandoned(); }
  /// Whether `record` runs ops of its own, which others must be ready to hear.
  bool runs_ops() const { return runs_ops_; }
  /// Its place in the order in which this thread's recorders were made.
  std::uint64_t serial() const { return serial_; }
  bool on_own_thread() const;
  /// Fails in the name of `op` unless this is the thread that made it.
  void check_thread(std::string_view op) const;

 protected:
  explicit Recorder(bool runs_ops);

 private:
  std::uint64_t serial_;
  std::uint64_t thread_;
  int pauses_ = 0;
  bool runs_ops_;
  std::atomic<bool> abandoned_ = false;  // stopped by another thread, which cannot touch this one's stack
};

using Recorders = pool::Vector<std::shared_ptr<Recorder>>;

/// What the fast paths must know about a thread.
struct ThreadState {
  Recorders* recorders;  // oldest first; null until there is one
  int listening;
  int overrides;
  int observers;
  std::uint64_t next_serial;
  std::uint64_t number;  // unlike a std::thread::id, never reused; 0 until it has made a recorder
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadState thread_state;

inline bool Recorder::on_own_thread() const { return thread_ == thread_state.number; }

/// Those that listen now, oldest first.
Recorders listening_recorders();

/// Tells the listening recorders, if there are any.
void record(const Application& application);

/// A bit for each input whose elements a recorder would keep.
unsigned kept_inputs(const OpDefinition& op, Inputs inputs);

/// Pauses one recorder while it lives.
class Pause {
 public:
  explicit Pause(Recorder& recorder) : recorder_(recorder) { recorder_.pause(); }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { recorder_.resume(); }

 private:
  Recorder& recorder_;
};

}  // namespace tapegrad::detail

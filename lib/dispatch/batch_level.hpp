// How ops and recorders meet batched tensors. A recorder that began inside a vmap records its logical ops, and so
// differentiates each example by itself. One that began outside records the physical ops that do their work.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include <tapegrad/dispatch/phase.hpp>

#include "core/batched.hpp"
#include "dispatch/override.hpp"
#include "dispatch/recorder.hpp"

namespace tapegrad::detail {

/// One vmap, or one batched pass, that is under way on this thread. autodiff/batching/level.hpp has the rest of it.
class BatchLevel {
 public:
  BatchLevel(const BatchLevel&) = delete;
  BatchLevel& operator=(const BatchLevel&) = delete;

  std::uint64_t id() const { return id_; }
  std::uint64_t serial() const { return serial_; }
  /// The number of examples.
  std::int64_t size() const { return size_; }

  /// The recipe of `tensor` if it is batched at this level, or else null.
  Batched* find(const Tensor& tensor) const {
    Batched* batched = batched_of(tensor);
    return batched && batched->level == id_ ? batched : nullptr;
  }

  /// Whether a recorder that began inside it is listening.
  bool has_inner_listener() const;

  /// Fills the result of `computation` with the logical outputs of an op, by its batching rule or by a loop.
  virtual std::span<Tensor> compute(const OpDefinition& op, const void* attributes, Inputs inputs,
                                    const Computation& computation) const = 0;

  /// Passes to `record` a call on physical tensors that has the same derivatives as the logical `application`.
  virtual void lower(const Application& application, const std::function<void(const Application&)>& record) const = 0;

  /// Calls `rule(call, derivatives)` for each example, with that example's values, and batches its results.
  using ExampleRule = std::function<pool::Vector<Tensor>(const OpCall&, std::span<const Tensor>)>;
  virtual pool::Vector<Tensor> loop_rule(const OpCall& call, std::span<const Tensor> derivatives,
                                         const ExampleRule& rule) const = 0;

  /// Whether it batches only the seeds of a pass, so that no value which a rule has captured can be batched at it.
  virtual bool batches_seeds() const = 0;

 protected:
  BatchLevel(std::uint64_t id, std::int64_t size) : id_(id), size_(size) { thread_state.levels.push(*this); }
  ~BatchLevel() { thread_state.levels.remove(*this); }

 private:
  friend class ScopeStack<BatchLevel>;

  BatchLevel* older_ = nullptr;
  std::uint64_t id_;
  std::int64_t size_;
  std::uint64_t serial_ = thread_state.next_serial++;
};

/// The newer of `known`, which may be null, and the level of `tensor`, if that is batched. Fails in the name of `op` if
/// that level is not under way on this thread.
const BatchLevel* newer_level(std::string_view op, const Tensor& tensor, const BatchLevel* known = nullptr);

/// The newest level at which an input is batched, or null.
const BatchLevel* newest_level(std::string_view op, Inputs inputs);

/// Whether older recorders may record the ops that compute `op` on a batch. That is so unless a user's rules say what
/// its derivative is.
bool is_transparent(const OpDefinition& op);

/// While it lives, the ops that do the work of a transparent op reach only the recorders that are older than `level`.
class PhysicalWork {
 public:
  PhysicalWork(const BatchLevel& level, const OpDefinition& op);
  PhysicalWork(const PhysicalWork&) = delete;
  PhysicalWork& operator=(const PhysicalWork&) = delete;
  ~PhysicalWork();

 private:
  std::uint64_t first_paused_;
  std::uint64_t past_paused_ = thread_state.next_serial;
  NoOverrides plain_;
};

/// Tells the recorders that are newer than `level` of a transparent op.
void record_inside(const BatchLevel& level, const Application& application);

/// Tells `recorder` of an op as it stands, or lowered past each level that is newer than the recorder.
void record_lowered(Recorder& recorder, const Application& application);

/// Fails in the name of `op` if `tensor` is batched by a vmap that began after `recorder`, which then cannot know it.
void check_visible(std::string_view op, const Recorder& recorder, const Tensor& tensor);

}  // namespace tapegrad::detail

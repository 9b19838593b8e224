#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "autodiff/rules.hpp"
#include "dispatch/batch_level.hpp"
#include "dispatch/thread_settings.hpp"

namespace tapegrad::detail {

/// A level of batching, which is under way while this lives.
class Level final : public BatchLevel {
 public:
  /// What it takes to enter a level again, for a derivative of something that was recorded in it.
  struct Identity {
    Examples examples;
    bool draws;  // whether each example gets its own random numbers
  };

  /// For the seeds of `count` passes at once.
  explicit Level(std::int64_t count);
  explicit Level(const Identity& identity);
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() = default;

  /// The shape of the physical tensor for a logical one of `shape`.
  Shape physical_shape(const Shape& shape) const;
  /// The logical tensor for `physical`. Its `shape` is needed only if that may have the greatest rank.
  Tensor wrap(Tensor physical) const;
  Tensor wrap(Tensor physical, const Shape& shape) const;
  /// The physical tensor for `logical`, which is broadcast if all the examples share it.
  Tensor unwrap(const Tensor& logical) const;
  /// The sum of `logical` over the examples.
  Tensor total(const Tensor& logical) const;

  std::span<Tensor> compute(const OpDefinition& op, const void* attributes, Inputs inputs,
                            const Computation& computation) const override;
  void lower(const Application& application, const std::function<void(const Application&)>& record) const override;
  Derivatives loop_rule(const OpCall& call, std::span<const Tensor> derivatives,
                        const ExampleRule& rule) const override;
  bool batches_seeds() const override { return batches_seeds_; }

 private:
  class Loop;

  /// The examples of the other levels that get their own random numbers.
  DrawsFor draws_outside() const;
  std::span<Tensor> loop_op(const OpDefinition& op, const void* attributes, Inputs inputs,
                            const Computation& computation) const;

  Identity identity_;
  bool batches_seeds_ = false;
  std::optional<DrawScope> draws_;
};

}  // namespace tapegrad::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <tapegrad/autodiff/gradient_tape.hpp>

#include "capi/call.hpp"

namespace tapegrad::capi {

/// Refuses an input or an output that is not floating.
void check_differentiable(const Tensor& value, const TensorSpec& spec);

/// The per-row Jacobians of some targets by a call's inputs, for each pair that has a buffer.
class Jacobians {
 public:
  /// `buffers` has a row for each of `targets`, and a column for each input. `what` is as in a `Role`.
  Jacobians(Call& call, std::size_t rows, const char* what, std::span<const TensorSpec> targets,
            const tapegrad_buffer* buffers);

  /// Whether any buffer is for a derivative of this target, or by this input.
  bool wants_target(std::size_t target) const;
  bool wants_input(std::size_t input) const;

  void watch_inputs(GradientTape& tape) const;

  /// Checks the buffers against tensors that are shaped like the targets.
  void check(const Tensors& targets) const;

  /// Stages them all from a tape that recorded `targets`. That may spend it.
  void stage(GradientTape& tape, const Tensors& targets) const;

 private:
  std::int64_t row_size(const Tensor& x) const;
  Role role_at(std::size_t place) const;

  Call& call_;
  std::int64_t rows_;
  const char* what_;
  std::span<const TensorSpec> targets_;
  std::size_t input_count_;
  const tapegrad_buffer* buffers_;
};

}  // namespace tapegrad::capi

#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include <tapegrad/autodiff/gradient_tape.hpp>

namespace tapegrad {

namespace detail {
class Accumulator;
}

struct JvpOptions {
  /// What to give for a target that depends on no primal.
  Unconnected unconnected = Unconnected::error;
};

/// Forward mode. While it lives, each op that its thread runs on a primal, or on what came of one, also computes the
/// result's derivative in the direction of the tangents. Tapes record that work, and so do older accumulators.
class TAPEGRAD_API ForwardAccumulator {
 public:
  /// Each primal is a floating tensor or variable, and its tangent has the same dtype and shape.
  [[nodiscard]] ForwardAccumulator(const Source& primal, const Tensor& tangent);
  [[nodiscard]] ForwardAccumulator(std::initializer_list<Source> primals, std::initializer_list<Tensor> tangents);
  [[nodiscard]] ForwardAccumulator(const Sources& primals, const std::vector<Tensor>& tangents);
  [[nodiscard]] ForwardAccumulator(std::span<const Tensor> primals, std::span<const Tensor> tangents);
  ForwardAccumulator(const ForwardAccumulator&) = delete;
  ForwardAccumulator& operator=(const ForwardAccumulator&) = delete;
  ~ForwardAccumulator();

  /// The tangent of `target`: its Jacobian by the primals, times their tangents.
  [[nodiscard]] Tensor jvp(const Tensor& target, const JvpOptions& options = {}) const;

  /// A scope in which it computes no tangents.
  [[nodiscard]] PausedRecording stop_recording();

 private:
  std::shared_ptr<detail::Accumulator> accumulator_;
};

}  // namespace tapegrad

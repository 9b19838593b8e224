#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <tapegrad/autodiff/gradient_tape.hpp>

#include "dispatch/interceptor.hpp"
#include "optim/side_effects.hpp"

namespace tapegrad::detail {

/// A loss and its gradients at some values of the variables.
struct Evaluation {
  std::vector<Tensor> values;
  double loss = 0;
  std::vector<Tensor> gradients;  // undefined for the variables that the loss does not depend on
};

/// A loss as a function of its variables alone: every call of it draws the random numbers that the first did, and only
/// the first changes other variables.
class Objective {
 public:
  /// Makes the first call, at the variables' own values. It is the only one that the caller's tapes are to see.
  Objective(const std::function<Tensor()>& loss, const std::vector<Variable>& variables);

  const Tensor& first_loss() const { return first_loss_; }

  /// The evaluation of the first call. Call this only once. If `known`, an earlier evaluation for the same variables,
  /// has exactly the same values and loss, its gradients are reused in place of a backward pass, and the flag is true.
  std::pair<Evaluation, bool> first_evaluation(const std::optional<Evaluation>& known);

  /// Another call, in which this thread's reads of the variables give `values`.
  Evaluation at(std::vector<Tensor> values);

 private:
  Tensor record_call();
  std::vector<Tensor> gradients_of(const Tensor& loss);

  const std::function<Tensor()>& loss_;
  const std::vector<Variable>& variables_;
  std::optional<GradientTape> tape_;
  std::vector<StreamPosition> draws_;
  SideEffects side_effects_;
  std::vector<Tensor> first_values_;
  Tensor first_loss_;
};

}  // namespace tapegrad::detail

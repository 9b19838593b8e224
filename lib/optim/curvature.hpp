#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad::detail {

double dot(const Tensor& a, const Tensor& b);
double length_of(const Tensor& vector);

/// L-BFGS's approximation of the inverse Hessian: the latest steps, and the change in the gradient over each. Its
/// vectors hold the elements of all the variables end to end, in float64. Copies are cheap and independent.
class Curvature {
 public:
  struct Pair {
    Tensor step;
    Tensor gradient_change;
    double product;  // the dot product of the two
  };

  Curvature() = default;
  explicit Curvature(std::vector<Variable> variables) : variables_(std::move(variables)) {}

  const std::vector<Variable>& variables() const { return variables_; }
  /// Oldest first.
  const std::deque<Pair>& pairs() const { return pairs_; }

  /// `join` concatenates a tensor for each variable into one vector, with zeros for an undefined one. `split` undoes
  /// it.
  Tensor join(const std::vector<Tensor>& parts) const;
  std::vector<Tensor> split(const Tensor& vector) const;

  /// This history with its variables in the order of `variables`, or an empty one if they are a different set.
  Curvature arranged_for(const std::vector<Variable>& variables) const;

  /// Adds a pair, and drops the oldest if there are more than `limit`. It ignores a pair whose curvature is not
  /// positive.
  void remember(const Tensor& step, const Tensor& gradient_change, std::size_t limit);
  void forget() { pairs_.clear(); }

  /// The quasi-Newton step, to the predicted minimum. There must be at least one pair.
  Tensor direction(const Tensor& gradient) const;

  /// `gradient`, with zeros for the elements that have converged: those that are tiny compared with their change over
  /// one of the stored steps.
  Tensor unsettled_part(const Tensor& gradient) const;

 private:
  std::vector<Variable> variables_;
  std::deque<Pair> pairs_;
};

}  // namespace tapegrad::detail

#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad::detail {

double dot(const Tensor& a, const Tensor& b);
double length_of(const Tensor& vector);

/// The last steps of some variables, and what each did to the gradient: L-BFGS's picture of the inverse Hessian.
/// Its vectors hold the elements of all the variables end to end, in float64. Copies are cheap and independent.
class Curvature {
 public:
  struct Pair {
    Tensor step;
    Tensor gradient_change;
    double product;  // of the two
  };

  Curvature() = default;
  explicit Curvature(std::vector<Variable> variables) : variables_(std::move(variables)) {}

  const std::vector<Variable>& variables() const { return variables_; }
  /// Oldest first.
  const std::deque<Pair>& pairs() const { return pairs_; }

  /// A vector from a tensor for each variable, of which the undefined are zeros, and the reverse.
  Tensor join(const std::vector<Tensor>& parts) const;
  std::vector<Tensor> split(const Tensor& vector) const;

  /// The same for another order of the variables. Of another set of them, nothing is known.
  Curvature arranged_for(const std::vector<Variable>& variables) const;

  /// Keeps at most `limit` pairs, and ignores one along which the loss does not curve upwards.
  void remember(const Tensor& step, const Tensor& gradient_change, std::size_t limit);
  void forget() { pairs_.clear(); }

  /// The step to the minimum that it predicts. It must have a pair.
  Tensor direction(const Tensor& gradient) const;

  /// `gradient`, with zeros for the elements that the steps have all but removed.
  Tensor unsettled_part(const Tensor& gradient) const;

 private:
  std::vector<Variable> variables_;
  std::deque<Pair> pairs_;
};

}  // namespace tapegrad::detail

// The losses that are compositions of other ops.
#include <numbers>

#include <tapegrad/ops/losses.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/trigonometry.hpp>

#include "ops/directions.hpp"
#include "ops/loss_checks.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

using detail::fail;

// What Keras keeps its divisors and logarithms from 0 by.
constexpr double epsilon = 1e-7;

void check_pair(std::string_view op, const Tensor& prediction, const Tensor& target, int least_rank = 1) {
  detail::check_target(op, prediction, target);
  detail::check_rank_at_least(op, prediction, least_rank);
}

Tensor error_of(std::string_view op, const Tensor& prediction, const Tensor& target) {
  check_pair(op, prediction, target);
  return prediction - target;
}

Tensor shortfall_of(std::string_view op, const Tensor& scores, const Tensor& target) {
  check_pair(op, scores, target);
  return maximum(1 - where(target == 0, -1, target) * scores, 0);
}

Tensor sum_of_each_example(const Tensor& x) {
  detail::AxisSet axes;
  for (int axis = 1; axis < x.rank(); ++axis) axes.insert(axis);
  return sum(x, axes.list());
}

}  // namespace

Tensor mean_squared_error(const Tensor& prediction, const Tensor& target) {
  return mean(square(error_of("mean_squared_error", prediction, target)), -1);
}

Tensor mean_absolute_error(const Tensor& prediction, const Tensor& target) {
  return mean(abs(error_of("mean_absolute_error", prediction, target)), -1);
}

Tensor mean_absolute_percentage_error(const Tensor& prediction, const Tensor& target) {
  const Tensor error = error_of("mean_absolute_percentage_error", prediction, target);
  return 100 * mean(abs(error) / where(target == 0, epsilon, abs(target)), -1);
}

Tensor mean_squared_logarithmic_error(const Tensor& prediction, const Tensor& target) {
  check_pair("mean_squared_logarithmic_error", prediction, target);
  const auto logarithm = [](const Tensor& x) { return log1p(where(x < 0, epsilon, x)); };
  return mean_squared_error(logarithm(prediction), logarithm(target));
}

Tensor huber(const Tensor& prediction, const Tensor& target, const HuberOptions& options) {
  if (!(options.delta > 0 && std::isfinite(options.delta))) {
    fail<ValueError>("huber", "delta must be finite and positive, not ", options.delta, ".");
  }
  const Tensor error = error_of("huber", prediction, target);
  const Tensor size = abs(error);
  // A large error is clipped before it is squared, which could overflow.
  const Tensor parabola = square(clip(error, -options.delta, options.delta)) / 2;
  return mean(where(size <= options.delta, parabola, options.delta * (size - options.delta / 2)), -1);
}

Tensor log_cosh(const Tensor& prediction, const Tensor& target) {
  const Tensor error = error_of("log_cosh", prediction, target);
  const Tensor size = abs(error);
  // The first form would overflow far from 0, and the second would cancel near it.
  const Tensor close = log1p(2 * square(sinh(clip(error, -1, 1) / 2)));
  const Tensor distant = size - std::numbers::ln2 + log1p(square(exp(-size)));
  return mean(where(size < 1, close, distant), -1);
}

Tensor poisson(const Tensor& rate, const Tensor& count) {
  check_pair("poisson", rate, count);
  return mean(rate - count * log(rate + epsilon), -1);
}

Tensor kl_divergence(const Tensor& probabilities, const Tensor& target) {
  check_pair("kl_divergence", probabilities, target);
  const Tensor impossible = target == 0;
  return sum(target * log(where(impossible, 1, target) / where(impossible, 1, probabilities)), -1);
}

Tensor negative_cosine_similarity(const Tensor& prediction, const Tensor& target) {
  check_pair("negative_cosine_similarity", prediction, target);
  return -sum(detail::directions(prediction, -1) * detail::directions(target, -1), -1);
}

Tensor hinge(const Tensor& scores, const Tensor& target) { return mean(shortfall_of("hinge", scores, target), -1); }

Tensor squared_hinge(const Tensor& scores, const Tensor& target) {
  return mean(square(shortfall_of("squared_hinge", scores, target)), -1);
}

Tensor categorical_hinge(const Tensor& scores, const Tensor& target) {
  constexpr std::string_view op = "categorical_hinge";
  check_pair(op, scores, target);
  if (scores.shape()[-1] == 0) fail<ShapeError>(op, "the last axis must have at least one class, unlike ", scores, ".");
  return maximum(max((1 - target) * scores, -1) - sum(target * scores, -1) + 1, 0);
}

Tensor dice(const Tensor& probabilities, const Tensor& target) {
  check_pair("dice", probabilities, target, 2);
  // Here and in tversky, subtracting the score from 1 would round a small loss away.
  const Tensor misses = sum_of_each_example(probabilities * (1 - target) + (1 - probabilities) * target);
  return (misses + epsilon) / (sum_of_each_example(probabilities + target) + epsilon);
}

Tensor tversky(const Tensor& probabilities, const Tensor& target, const TverskyOptions& options) {
  constexpr std::string_view op = "tversky";
  check_pair(op, probabilities, target, 2);
  detail::check_weight(op, "alpha", options.alpha);
  detail::check_weight(op, "beta", options.beta);
  const Tensor hits = sum_of_each_example(probabilities * target);
  const Tensor false_positives = sum_of_each_example(probabilities * (1 - target));
  const Tensor false_negatives = sum_of_each_example((1 - probabilities) * target);
  const Tensor misses = options.alpha * false_positives + options.beta * false_negatives + epsilon;
  return misses / (hits + misses);
}

}  // namespace tapegrad

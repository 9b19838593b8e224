// The formulas of the optimizers. Like functors, they are written once for every back end.
#pragma once

#include <concepts>
#include <cstddef>

#include "device/formulas/scalar_math.hpp"
#include "device/formulas/squares.hpp"

namespace tapegrad::kernel {

// In each rule, `state` holds the variable and then its slots, and `constants` starts with the learning rate.
// `rests_without_gradient` is true if a gradient of 0 changes nothing, so that the rows that a sparse gradient lacks
// can be skipped.

/// The first five constants are the rule's own. A back end applies the last three before the rule: it subtracts `decay`
/// times the variable, multiplies the gradient by `scale`, and clips the gradient to `limit`.
inline constexpr std::size_t decay_constant = 5, scale_constant = 6, limit_constant = 7;

/// NaN stays NaN.
template <class V>
TAPEGRAD_PORTABLE V clipped(V x, V limit) {
  return select(x > limit, limit, select(x < -limit, -limit, x));
}

/// `mean`, moved by `share` of the way to `x`.
template <class V>
TAPEGRAD_PORTABLE V blended(V mean, V x, V share) {
  return mean + (x - mean) * share;
}

/// The ways in which `add_square` combines a slot with a square.
template <class V>
TAPEGRAD_PORTABLE Squares<V> sum_squares(V& slot, V gradient) {
  return add_square(slot, gradient, [](V sum, V square) { return sum + square; });
}

template <class V>
TAPEGRAD_PORTABLE Squares<V> blend_squares(V& slot, V gradient, V share) {
  return add_square(slot, gradient, [share](V mean, V square) { return blended(mean, square, share); });
}

template <class V>
TAPEGRAD_PORTABLE Squares<V> weigh_squares(V& slot, V gradient, V rho, V share) {
  return add_square(slot, gradient, [rho, share](V mean, V square) { return rho * mean + share * square; });
}

struct Descent {
  static constexpr std::size_t slots = 0;
  static constexpr bool rests_without_gradient = true;

  TAPEGRAD_PORTABLE static void step(auto& state, auto gradient, const auto& constants) {
    state[0] = state[0] - constants[0] * gradient;
  }
};

template <bool Nesterov>
struct Momentum {
  static constexpr std::size_t slots = 1;
  static constexpr bool rests_without_gradient = false;

  TAPEGRAD_PORTABLE static void step(auto& state, auto gradient, const auto& constants) {
    auto& [variable, velocity] = state;
    const auto descent = constants[0] * gradient;
    const auto momentum = constants[1];
    velocity = momentum * velocity - descent;
    variable = variable + (Nesterov ? momentum * velocity - descent : velocity);
  }
};

struct AdaptiveDescent {
  static constexpr std::size_t slots = 1;
  static constexpr bool rests_without_gradient = true;

  TAPEGRAD_PORTABLE static void step(auto& state, auto gradient, const auto& constants) {
    auto& [variable, accumulator] = state;
    const auto epsilon = constants[1];
    variable = variable - sum_squares(accumulator, gradient).divide_by_padded_root(constants[0] * gradient, epsilon);
  }
};

template <bool Maximum>
struct AdaptiveMoments {
  static constexpr std::size_t slots = Maximum ? 3 : 2;
  static constexpr bool rests_without_gradient = false;

  template <class V>
  TAPEGRAD_PORTABLE static void step(auto& state, V gradient, const auto& constants) {
    const V share_1 = constants[1], share_2 = constants[2], epsilon = constants[3];
    state[1] = blended(state[1], gradient, share_1);
    Squares<V> squares = blend_squares(state[2], gradient, share_2);
    if constexpr (Maximum) {
      state[3] = larger_squares(state[3], state[2]);
      squares = Squares<V>::in_slot(state[3]);
    }
    state[0] = state[0] - squares.divide_by_root(state[1] * constants[0], epsilon);
  }
};

struct NesterovMoments {
  static constexpr std::size_t slots = 2;
  static constexpr bool rests_without_gradient = false;

  template <class V>
  TAPEGRAD_PORTABLE static void step(auto& state, V gradient, const auto& constants) {
    auto& [variable, mean, mean_square] = state;
    const V share_1 = constants[1], share_2 = constants[2], epsilon = constants[3], gradient_rate = constants[4];
    mean = blended(mean, gradient, share_1);
    const Squares<V> squares = blend_squares(mean_square, gradient, share_2);
    variable = variable - squares.divide_by_root(mean * constants[0] + gradient * gradient_rate, epsilon);
  }
};

struct PeakMoments {
  static constexpr std::size_t slots = 2;
  static constexpr bool rests_without_gradient = false;

  template <class V>
  TAPEGRAD_PORTABLE static void step(auto& state, V gradient, const auto& constants) {
    auto& [variable, mean, peak] = state;
    const V share_1 = constants[1], beta_2 = constants[2], epsilon = constants[3];
    mean = blended(mean, gradient, share_1);
    peak = select(beta_2 * peak > abs(gradient), beta_2 * peak, abs(gradient));
    variable = variable - mean * constants[0] / (peak + epsilon);
  }
};

struct AdaptiveDelta {
  static constexpr std::size_t slots = 2;
  static constexpr bool rests_without_gradient = false;

  template <class V>
  TAPEGRAD_PORTABLE static void step(auto& state, V gradient, const auto& constants) {
    auto& [variable, gradient_square, delta_square] = state;
    const V rho = constants[1], share = constants[2], epsilon = constants[3];
    const Squares<V> squares = weigh_squares(gradient_square, gradient, rho, share);
    const V delta = squares.divide_by_padded_root(sqrt(delta_square + epsilon) * gradient, epsilon);
    delta_square = rho * delta_square + share * (delta * delta);
    variable = variable - constants[0] * delta;
  }
};

template <bool Centered, bool HasMomentum>
struct RootMeanSquare {
  static constexpr std::size_t slots = 1 + (Centered ? 1 : 0) + (HasMomentum ? 1 : 0);
  static constexpr bool rests_without_gradient = false;

  template <class V>
  TAPEGRAD_PORTABLE static void step(auto& state, V gradient, const auto& constants) {
    const V rho = constants[1], share = constants[2], epsilon = constants[3], momentum = constants[4];
    Squares<V> spread = weigh_squares(state[1], gradient, rho, share);
    if constexpr (Centered) {
      state[2] = rho * state[2] + share * gradient;
      const V mean = spread.scaled(state[2]);
      // Rounding can leave the variance of a steady gradient below zero.
      const auto is_steady = spread.sum <= mean * mean;
      spread.sum = select(is_steady, V(0), spread.sum - mean * mean);
      spread.scale = select(is_steady, V(1), spread.scale);
    }
    V descent = spread.divide_by_padded_root(constants[0] * gradient, epsilon);
    if constexpr (HasMomentum) descent = state[slots] = momentum * state[slots] + descent;
    state[0] = state[0] - descent;
  }
};

struct SignedMomentum {
  static constexpr std::size_t slots = 1;
  static constexpr bool rests_without_gradient = false;

  template <class V>
  TAPEGRAD_PORTABLE static void step(auto& state, V gradient, const auto& constants) {
    auto& [variable, mean] = state;
    const V beta_1 = constants[1], share_1 = constants[2], beta_2 = constants[3], share_2 = constants[4];
    const V direction = beta_1 * mean + share_1 * gradient;
    variable = variable - select(abs(direction) > V(0), copysign(constants[0], direction), direction);
    mean = beta_2 * mean + share_2 * gradient;
  }
};

template <bool SquareRoot>
struct RegularizedLeader {
  static constexpr std::size_t slots = 2;
  static constexpr bool rests_without_gradient = false;

  template <class V>
  TAPEGRAD_PORTABLE static void step(auto& state, V gradient, const auto& constants) {
    auto& [variable, accumulator, linear] = state;
    const V rate = constants[0], exponent = constants[1], l1 = constants[2], l2 = constants[3],
            shrinkage = constants[4];
    const auto power = [exponent](V root) { return SquareRoot ? root : pow(root, exponent + exponent); };
    const V before = power(Squares<V>::in_slot(accumulator).root());
    const V after = power(sum_squares(accumulator, gradient).root());
    linear = linear + (gradient + shrinkage * variable - (after - before) / rate * variable);
    variable = select(abs(linear) <= l1, V(0), (copysign(l1, linear) - linear) / (after / rate + l2));
  }
};

/// Updates a moving average: the "variable" is the average, and the "gradient" is the value that it tracks.
struct MovingAverage {
  static constexpr std::size_t slots = 0;
  static constexpr bool rests_without_gradient = false;

  template <class V>
  TAPEGRAD_PORTABLE static void step(auto& state, V gradient, const auto& constants) {
    state[0] = constants[0] * state[0] + constants[1] * gradient;
  }
};

template <class... Rules>
struct UpdateRuleList {
  static constexpr std::size_t size = sizeof...(Rules);

  template <class Rule>
  static constexpr std::size_t index_of() {
    std::size_t index = 0;
    static_cast<void>(((std::same_as<Rule, Rules> || (++index, false)) || ...));
    return index;
  }

  static void for_each(auto&& visit) { (visit(Rules{}), ...); }
};

using UpdateRules =
    UpdateRuleList<Descent, Momentum<false>, Momentum<true>, AdaptiveDescent, AdaptiveMoments<false>,
                   AdaptiveMoments<true>, NesterovMoments, PeakMoments, AdaptiveDelta, RootMeanSquare<false, false>,
                   RootMeanSquare<false, true>, RootMeanSquare<true, false>, RootMeanSquare<true, true>, SignedMomentum,
                   RegularizedLeader<false>, RegularizedLeader<true>, MovingAverage>;

}  // namespace tapegrad::kernel

// Optimizer slots that accumulate squared gradients. The squares overflow long before the gradients do, so large sums
// are stored scaled.
#pragma once

#include <concepts>

#include "device/formulas/scalar_math.hpp"

namespace tapegrad::kernel {

/// A sum over `largest` is stored as `-sum * scale * scale`, where the negative sign marks it as scaled. These
/// constants are part of the checkpoint format.
template <class T>
struct SquaresRange {
  static constexpr T largest = static_cast<T>(std::same_as<T, float> ? 0x1p126 : 0x1p1022);
  static constexpr T scale = static_cast<T>(std::same_as<T, float> ? 0x1p-80 : 0x1p-528);
};

template <class V>
  requires requires { typename V::Element; }
struct SquaresRange<V> : SquaresRange<typename V::Element> {};

/// A sum of the squares of gradients that were each multiplied by `scale`, a power of two.
template <class V>
struct Squares {
  V sum;
  V scale;
  bool is_scaled;  // false if every `scale` is known to be 1, so that the usual step skips the multiplications

  TAPEGRAD_PORTABLE static Squares in_slot(V slot) {
    return {abs(slot), select(slot < V(0), V(SquaresRange<V>::scale), V(1)), true};
  }

  TAPEGRAD_PORTABLE V scaled(V x) const { return is_scaled ? x * scale : x; }
  TAPEGRAD_PORTABLE V root() const { return is_scaled ? sqrt(sum) / scale : sqrt(sum); }

  /// `x / (sqrt(squares) + epsilon)`
  TAPEGRAD_PORTABLE V divide_by_root(V x, V epsilon) const { return scaled(x) / (sqrt(sum) + scaled(epsilon)); }

  /// `x / sqrt(squares + epsilon)`
  TAPEGRAD_PORTABLE V divide_by_padded_root(V x, V epsilon) const {
    return scaled(x) / sqrt(sum + scaled(scaled(epsilon)));
  }
};

TAPEGRAD_PORTABLE inline bool any(bool condition) { return condition; }

/// Replaces the sum in `slot` by `combine(sum, gradient * gradient)`, which must be linear, and gives the new one.
template <class V, class Combine>
TAPEGRAD_PORTABLE Squares<V> add_square(V& slot, V gradient, Combine combine) {
  const V largest = SquaresRange<V>::largest, scale = SquaresRange<V>::scale;
  const V plain = combine(slot, gradient * gradient);
  if (!any(either(slot<V(0), plain> largest))) [[likely]] {
    slot = plain;
    return {plain, V(1), false};
  }
  const V small = gradient * scale;
  const V scaled = combine(select(slot < V(0), -slot, slot * scale * scale), small * small);
  const V unscaled = scaled / scale / scale;
  const auto is_large = either(combine(slot, V(0)) < V(0), plain > largest);
  slot = select(is_large, select(unscaled > largest, -scaled, unscaled), plain);
  return Squares<V>::in_slot(slot);
}

/// Of two slots, the one with the larger sum.
template <class V>
TAPEGRAD_PORTABLE V larger_squares(V a, V b) {
  return select(either(a < V(0), b < V(0)), select(a < b, a, b), select(a > b, a, b));
}

}  // namespace tapegrad::kernel

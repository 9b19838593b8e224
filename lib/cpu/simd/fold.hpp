#pragma once

#include <algorithm>

#include "cpu/simd/vector.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {

/// Combines `term(offset, count)` over the vectors of `length` elements with the functor `F`, and leaves the result in
/// every lane. Lanes past `count` are ignored. Long rows go in blocks, so that a sum drifts little.
template <class F, class T>
Vector<T> fold(std::int64_t length, T identity, const auto& term) {
  using V = Vector<T>;
  constexpr std::integral_constant<std::int64_t, V::size> whole;
  constexpr std::int64_t group = 4 * V::size;  // four running results hide the functor's latency
  constexpr std::int64_t block = 64 * group;

  V total = identity;
  V older = identity;  // takes the total over now and then, so that no running result has many terms
  std::int64_t at = 0;
  while (at + group <= length) {
    std::array<V, 4> running{identity, identity, identity, identity};
    for (const std::int64_t end = std::min(at + block, length); at + group <= end; at += group) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < 4; ++i) running[i] = F::of(running[i], term(at + std::int64_t(i) * V::size, whole));
    }
    total = F::of(total, F::of(F::of(running[0], running[1]), F::of(running[2], running[3])));
    if (at % (64 * block) == 0) older = F::of(older, std::exchange(total, V(identity)));
  }
  if (length >= 64 * block) total = F::of(older, total);
  for (; at + V::size <= length; at += V::size) total = F::of(total, term(at, whole));
  if (at < length) total = F::of(total, select(V::first_lanes(length - at), term(at, length - at), V(identity)));
  return across_lanes<F>(total);
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA

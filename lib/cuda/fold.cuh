// Combining many terms into one, within a thread or across a team of them, in an order that never varies.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "cuda/grid.cuh"
#include "device/formulas/arithmetic.hpp"

namespace tapegrad::cuda {

/// The type with the bits of `T` in which overflow of sums and products is defined.
template <class T>
using Wrapping = typename std::conditional_t<std::integral<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

/// The identity element of `F`, which is Add, Multiply, Maximum or Minimum.
template <class F, class T>
__device__ T identity_of() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::same_as<F, kernel::Add>) {
    return 0;
  } else if constexpr (std::same_as<F, kernel::Multiply>) {
    return 1;
  } else if constexpr (std::floating_point<T>) {
    return std::same_as<F, kernel::Maximum> ? -Limits::infinity() : Limits::infinity();
  } else {
    return std::same_as<F, kernel::Maximum> ? Limits::min() : Limits::max();
  }
}

/// Combines `total` with `term(at)` from `first` up to `end`, `step` apart. Four loads are under way at a time.
template <class F, class T, class Term>
__device__ T fold_range(std::int64_t first, std::int64_t end, std::int64_t step, T total, const Term& term) {
  std::int64_t at = first;
  for (; at + 3 * step < end; at += 4 * step) {
    const T a = term(at), b = term(at + step), c = term(at + 2 * step), d = term(at + 3 * step);
    total = F::of(total, F::of(F::of(a, b), F::of(c, d)));
  }
  for (; at < end; at += step) total = F::of(total, term(at));
  return total;
}

/// Neighbouring threads that share a row: one thread, one warp or the whole block. All of them make the same calls.
/// Each touches only its own elements, so an output row may overwrite an input row.
class Team {
 public:
  static constexpr int largest = 1024;

  __device__ explicit Team(int size) : size_(size), rank_(static_cast<int>(threadIdx.x) % size) {}

  __device__ bool leads() const { return rank_ == 0; }

  /// Returns to every thread of the team `term(at)` combined over [0, length). Long rows are combined in chunks, to
  /// limit the rounding error of a sum.
  template <class F, class T, class Term>
  __device__ T fold(std::int64_t length, const Term& term) const {
    const std::int64_t run = std::int64_t{256} * size_;
    T total = identity_of<F, T>();
    for (std::int64_t at = rank_; at < length; at += run) {
      total = F::of(total, fold_range<F>(at, kernel::smaller(at + run, length), size_, identity_of<F, T>(), term));
    }
    if (size_ > 1) total = across_warp<F>(total);
    return size_ > warp_size ? across_warps<F>(total) : total;
  }

  /// Sets `y[at]` to `value(at)` over [0, length).
  template <class T, class Value>
  __device__ void write(T* y, std::int64_t length, const Value& value) const {
    const std::int64_t step = size_;
    std::int64_t at = rank_;
    // A load cannot be reordered before a store that may alias it, so two values are loaded before either is stored.
    for (; at + step < length; at += 2 * step) {
      const T a = value(at), b = value(at + step);
      y[at] = a;
      y[at + step] = b;
    }
    if (at < length) y[at] = value(at);
  }

 private:
  template <class F, class T>
  __device__ static T across_warp(T value) {
    for (int apart = warp_size / 2; apart > 0; apart /= 2)
      value = F::of(value, __shfl_xor_sync(whole_warp, value, apart));
    return value;
  }

  template <class F, class T>
  __device__ T across_warps(T value) const {
    __shared__ T of_warp[largest / warp_size];
    const int lane = rank_ % warp_size;
    if (lane == 0) of_warp[rank_ / warp_size] = value;
    __syncthreads();
    value = lane < size_ / warp_size ? of_warp[lane] : identity_of<F, T>();
    __syncthreads();
    return across_warp<F>(value);
  }

  int size_, rank_;
};

}  // namespace tapegrad::cuda

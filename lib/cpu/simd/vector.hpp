// One register of floating numbers, with the vocabulary that functors use.
//
// This folder is built once for each instruction set, into the namespace TAPEGRAD_ISA. The linker may keep any copy of
// an inline function that two builds share, so kernels are flattened, and take nothing but pointers and lengths.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include <xsimd/xsimd.hpp>

/// Promises that no iteration of the next loop reads what another writes.
#if defined(__clang__)
#define TAPEGRAD_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define TAPEGRAD_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace tapegrad::cpu::TAPEGRAD_ISA {

#if defined(__AVX512BW__)
using Arch = xsimd::avx512bw;
#elif defined(__AVX2__) && defined(__FMA__)
using Arch = xsimd::fma3<xsimd::avx2>;
#elif defined(__SSE2__)
using Arch = xsimd::sse2;
#else
using Arch = xsimd::neon64;
#endif

template <class T>
struct Mask {
  xsimd::batch_bool<T, Arch> lanes;

  friend Mask either(Mask a, Mask b) { return {a.lanes | b.lanes}; }
  friend Mask both(Mask a, Mask b) { return {a.lanes & b.lanes}; }
  friend Mask operator!(Mask mask) { return {~mask.lanes}; }
  friend bool any(Mask mask) { return xsimd::any(mask.lanes); }
};

template <std::floating_point T>
struct Vector {
  using Element = T;
  using Batch = xsimd::batch<T, Arch>;
  using Register = typename Batch::register_type;
  static constexpr std::int64_t size = Batch::size;

  Vector() = default;
  Vector(Batch batch) : lanes(batch) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Vector(Number number) : lanes(static_cast<T>(number)) {}

  static Vector load(const T* from) { return Batch::load_unaligned(from); }
  void store(T* to) const { lanes.store_unaligned(to); }

  /// The first `count` elements, at most `size`, and then zeros. It touches no memory past them.
  static Vector load(const T* from, std::int64_t count) {
#if defined(__AVX512BW__)
    if constexpr (sizeof(T) == 4) {
      return Batch(_mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), from));
    } else {
      return Batch(_mm512_maskz_loadu_pd(static_cast<__mmask8>((1U << count) - 1), from));
    }
#elif defined(__AVX2__) && defined(__FMA__)
    if constexpr (sizeof(T) == 4) {
      return Batch(_mm256_maskload_ps(from, _mm256_castps_si256(first_lanes(count).lanes)));
    } else {
      return Batch(_mm256_maskload_pd(from, _mm256_castpd_si256(first_lanes(count).lanes)));
    }
#else
    Register elements{};
    for (std::int64_t lane = 0; lane < size; ++lane) elements[lane] = lane < count ? from[lane] : T(0);
    return Batch(elements);
#endif
  }

  /// The first `count` elements, and then `padding`.
  static Vector load(const T* from, std::int64_t count, Vector padding) {
    return select(first_lanes(count), load(from, count), padding);
  }

  /// Stores the first `count` elements, at most `size`. Masked stores are slow on AMD's cores, so it goes by halves.
  void store(T* to, std::int64_t count) const {
    if (count == size) return store(to);
    std::array<T, size> elements;
    store(elements.data());
    const T* from = elements.data();
#pragma GCC unroll 4
    for (std::int64_t piece = size / 2; piece > 0; piece /= 2) {
      if ((count & piece) == 0) continue;
      std::memcpy(to, from, static_cast<std::size_t>(piece) * sizeof(T));
      to += piece;
      from += piece;
    }
  }

  static Mask<T> first_lanes(std::int64_t count) {
    static constexpr std::array<T, 16> numbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers.data()) < Vector(count);
  }

  Register raw() const { return lanes; }
  T first() const { return raw()[0]; }

  friend Vector operator+(Vector a, Vector b) { return a.lanes + b.lanes; }
  friend Vector operator-(Vector a, Vector b) { return a.lanes - b.lanes; }
  friend Vector operator*(Vector a, Vector b) { return a.lanes * b.lanes; }
  // On NEON, xsimd 8 only estimates a float's quotient and square root.
  friend Vector operator/(Vector a, Vector b) { return Batch(a.raw() / b.raw()); }
  // xsimd negates by subtracting on some instruction sets, which loses the sign of zero.
  friend Vector operator-(Vector x) { return Batch(-x.raw()); }

  friend Mask<T> operator==(Vector a, Vector b) { return {a.lanes == b.lanes}; }
  friend Mask<T> operator<(Vector a, Vector b) { return {a.lanes < b.lanes}; }
  friend Mask<T> operator<=(Vector a, Vector b) { return {a.lanes <= b.lanes}; }
  friend Mask<T> operator>(Vector a, Vector b) { return b < a; }
  friend Mask<T> operator>=(Vector a, Vector b) { return b <= a; }
  friend Mask<T> is_nan(Vector x) { return {xsimd::isnan(x.lanes)}; }

  friend Vector select(Mask<T> mask, Vector a, Vector b) { return xsimd::select(mask.lanes, a.lanes, b.lanes); }
  /// NaN if either is, and `a` if they are equal. Compilers make one instruction of the choice.
  friend Vector larger(Vector a, Vector b) { return or_nan(b, Batch(b.raw() > a.raw() ? b.raw() : a.raw())); }
  friend Vector smaller(Vector a, Vector b) { return or_nan(b, Batch(b.raw() < a.raw() ? b.raw() : a.raw())); }
  /// The same for a bound that is not NaN.
  friend Vector at_most(Vector x, Vector bound) { return Batch(bound.raw() < x.raw() ? bound.raw() : x.raw()); }
  friend Vector abs(Vector x) { return xsimd::abs(x.lanes); }
  friend Vector copysign(Vector magnitude, Vector sign) { return abs(magnitude).lanes | (sign.lanes & Batch(T(-0.0))); }
  friend Vector sqrt(Vector x) {
#if defined(__aarch64__)
    if constexpr (sizeof(T) == 4) return Batch(vsqrtq_f32(x.raw()));
#endif
    return xsimd::sqrt(x.lanes);
  }
  /// `a * b + c`, rounded once where the instruction set can.
  friend Vector multiply_add(Vector a, Vector b, Vector c) {
#if defined(__AVX512BW__)  // for which xsimd 8 multiplies and then adds
    if constexpr (sizeof(T) == 4) {
      return Batch(_mm512_fmadd_ps(a.raw(), b.raw(), c.raw()));
    } else {
      return Batch(_mm512_fmadd_pd(a.raw(), b.raw(), c.raw()));
    }
#else
    return xsimd::fma(a.lanes, b.lanes, c.lanes);
#endif
  }

  Batch lanes;

 private:
  // All ones are a NaN.
  static Vector or_nan(Vector suspect, Vector value) {
    return value.lanes |
           Batch(std::bit_cast<Register>(suspect.raw() != suspect.raw()));  // NOLINT(misc-redundant-expression)
  }
};

/// The polynomial whose coefficients are given from the highest power down. Its even and odd terms go side by side,
/// which halves the time that each step waits for the one before.
template <class T, std::size_t Count>
Vector<T> polynomial(Vector<T> x, const std::array<double, Count>& coefficients) {
  const Vector<T> square = x * x;
  std::array<Vector<T>, 2> sums{coefficients[0], coefficients[1]};
#pragma GCC unroll 32
  for (std::size_t i = 2; i < Count; ++i) sums[i % 2] = multiply_add(sums[i % 2], square, Vector<T>(coefficients[i]));
  return multiply_add(sums[Count % 2], x, sums[1 - Count % 2]);
}

/// `Count` coefficients for `polynomial`, where `term(n)` is that of the power n.
template <std::size_t Count>
consteval std::array<double, Count> series(auto term) {
  std::array<double, Count> coefficients{};
  for (std::size_t power = 0; power < Count; ++power) coefficients[Count - 1 - power] = term(static_cast<int>(power));
  return coefficients;
}

constexpr double factorial(int n) { return n > 1 ? n * factorial(n - 1) : 1; }

/// Lane i of the result is lane `Pick(i)` of `a` and `b` laid end to end.
template <auto Pick, class T>
Vector<T> shuffle(Vector<T> a, Vector<T> b) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
#if defined(__clang__) || __GNUC__ >= 12
    return typename Vector<T>::Batch(__builtin_shufflevector(a.raw(), b.raw(), Pick(Lane)...));
#else
    return typename Vector<T>::Batch(__builtin_shuffle(a.raw(), b.raw(), decltype(a.raw() < b.raw()){Pick(Lane)...}));
#endif
  }(std::make_integer_sequence<int, Vector<T>::size>());
}

/// Combines the lanes pairwise with the functor `F`, and leaves the result in all of them.
template <class F, class T, int Distance = Vector<T>::size / 2>
Vector<T> across_lanes(Vector<T> x) {
  x = F::of(x, shuffle<[](int lane) { return lane ^ Distance; }>(x, x));
  if constexpr (Distance > 1) return across_lanes<F, T, Distance / 2>(x);
  return x;
}

template <class T>
using Square = std::array<Vector<T>, Vector<T>::size>;

/// Exchanges rows and columns, by exchanging the blocks off the diagonal at each scale.
template <class T, int Block = Vector<T>::size / 2>
void transpose(Square<T>& rows) {
  constexpr int size = Vector<T>::size;
#pragma GCC unroll 16
  for (std::size_t row = 0; row < size; ++row) {
    if ((row & Block) != 0) continue;
    const Vector<T> upper = rows[row];
    const Vector<T> lower = rows[row + Block];
    rows[row] = shuffle<[](int lane) { return (lane & Block) != 0 ? size + lane - Block : lane; }>(upper, lower);
    rows[row + Block] =
        shuffle<[](int lane) { return (lane & Block) != 0 ? size + lane : lane + Block; }>(upper, lower);
  }
  if constexpr (Block > 1) transpose<T, Block / 2>(rows);
}

/// Calls `step(offset, count)` for each vector of `length` elements. Only the last may be short.
template <class T>
void for_each_vector(std::int64_t length, const auto& step) {
  constexpr std::int64_t size = Vector<T>::size;
  std::int64_t offset = 0;
  for (; offset + size <= length; offset += size) step(offset, std::integral_constant<std::int64_t, size>());
  if (offset < length) step(offset, length - offset);
}

/// Loads what `for_each_vector` counted, with no mask if that is a whole vector.
template <class T, class Count>
Vector<T> load(const T* from, Count count, auto... padding) {
  if constexpr (std::integral<Count>) {
    return Vector<T>::load(from, count, padding...);
  } else {
    return Vector<T>::load(from);
  }
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA

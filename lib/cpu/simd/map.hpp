// The loops that make a functor into a flat kernel.
#pragma once

#include <array>

#include "cpu/simd/install.hpp"
#include "cpu/simd/vector_math.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {

/// An input that is read `Width` elements at a time. A repeated one is spread over a buffer and then stands still.
template <class T, std::int64_t Width>
class Stream {
 public:
  Stream(const void* data, bool repeated) : next_(static_cast<const T*>(data)), step_(repeated ? 0 : Width) {
    if (!repeated) return;
    spread_.fill(*next_);
    next_ = spread_.data();
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() = default;

  const T* advance() { return std::exchange(next_, next_ + step_); }
  const T* rest() const { return next_; }

 private:
  const T* next_;
  std::int64_t step_;
  std::array<T, Width> spread_;
};

template <class F, class T, std::size_t... I>
[[gnu::flatten]] void map_vectors(void* output, const void* a, const void* b, const void* c, std::int64_t count,
                                  unsigned repeated) {
  using V = Vector<T>;
  T* out = static_cast<T*>(output);
  const std::array data{static_cast<const T*>(a), static_cast<const T*>(b), static_cast<const T*>(c)};
  const auto map = [&](const auto& operand) {
    const auto step = [&](std::int64_t at, auto n) { F::of(operand(I, at, n)...).store(out + at, n); };
    std::int64_t done = 0;
    // A cheap formula would cost less than the loop around it.
    if constexpr (F::cost == 1) {
      for (; done + 4 * V::size <= count; done += 4 * V::size) {
#pragma GCC unroll 4
        for (std::int64_t i = 0; i < 4; ++i) step(done + i * V::size, std::integral_constant<std::int64_t, V::size>());
      }
    }
    for_each_vector<T>(count - done, [&](std::int64_t at, auto n) { step(done + at, n); });
  };
  if (count == 1) {
    *out = F::of(V(*data[I])...).first();
  } else if (repeated == 0) {
    map([&](std::size_t input, std::int64_t at, auto n) { return load(data[input] + at, n); });
  } else {
    const std::array single{V((repeated >> I & 1U) != 0 ? *data[I] : T(0))...};
    const auto map_repeating = [&](auto which) {
      map([&](std::size_t input, std::int64_t at, auto n) {
        return (which >> input & 1U) != 0 ? single[input] : load(data[input] + at, n);
      });
    };
    // The compiler takes two choices out of a loop, but not three.
    constexpr std::integral_constant<unsigned, 6> all_but_first;
    sizeof...(I) == 3 && repeated == all_but_first ? map_repeating(all_but_first) : map_repeating(repeated);
  }
}

// The compiler vectorizes these blocks where it can. The output may be an input, but never overlaps one otherwise.
template <class F, class Out, class... In>
void map_blocks(Out* out, std::int64_t count, Stream<In, 64>&&... inputs) {
  const auto block = [&](std::int64_t length, const In*... from) {
    TAPEGRAD_INDEPENDENT_ITERATIONS
    for (std::int64_t i = 0; i < length; ++i) out[i] = static_cast<Out>(F::of(from[i]...));
    out += length;
  };
  for (; count >= 64; count -= 64) block(64, inputs.advance()...);
  block(count, inputs.rest()...);
}

template <class F, class T, std::size_t... I>
[[gnu::flatten]] void map_scalars(void* output, const void* a, const void* b, const void* c, std::int64_t count,
                                  unsigned repeated) {
  using Out = std::conditional_t<F::form == kernel::Form::predicate, std::uint8_t, T>;
  const std::array data{a, b, c};
  map_blocks<F>(static_cast<Out*>(output), count,
                Stream<std::conditional_t<F::form == kernel::Form::selection && I == 0, std::uint8_t, T>, 64>(
                    data[I], (repeated >> I & 1U) != 0)...);
}

template <class F, class T, std::size_t... I>
constexpr kernel::FlatKernel flat_kernel_for(std::index_sequence<I...> /*inputs*/) {
  if constexpr (!kernel::takes(F::domain, dtype_of<T>)) {
    return nullptr;
  } else if constexpr (std::floating_point<T> && F::form == kernel::Form::vector) {
    return map_vectors<F, T, I...>;
  } else {
    return map_scalars<F, Computed<T>, I...>;
  }
}

template <class List>
[[gnu::flatten]] void install_functors(KernelTable& table) {
  List::for_each([&]<class F>(F) {
    detail::for_each_element_type([&]<class T>(T) {
      table.map[kernel::function_of<F>.index][column_of<T>] =
          flat_kernel_for<F, T>(std::make_index_sequence<F::arity>());
    });
  });
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA

#include "cpu/simd/install.hpp"
#include "cpu/simd/transpose.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

// The first and last vectors of a row may overlap their neighbours, so that the stores between them are aligned.
template <class T>
void copy_rows(T* to, std::int64_t to_stride, const T* from, std::int64_t from_stride, std::int64_t rows,
               std::int64_t columns) {
  constexpr std::int64_t size = Vector<T>::size;
  const auto copy = [&](std::int64_t at) { Vector<T>::load(from + at).store(to + at); };
  for (; rows > 0; --rows, to += to_stride, from += from_stride) {
    copy(0);
    std::int64_t at = size - static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) / sizeof(T) % size);
    for (; at + 2 * size < columns; at += 2 * size) copy(at), copy(at + size);
    if (at + size < columns) copy(at);
    copy(columns - size);
  }
}

template <class To, class From>
void convert_row(Computed<To>* to, const Computed<From>* from, std::int64_t count) {
  std::int64_t done = 0;
  if constexpr (std::floating_point<From> && std::signed_integral<To>) {
    // Numbers in range, which nearly all are, convert in a third of the time that it takes to saturate them.
    using V = Vector<From>;
    constexpr std::int64_t run = 4 * V::size;
    const auto fits = [&](std::int64_t i) { return abs(V::load(from + done + i * V::size)) < V(0x1p30); };
    for (; done + run <= count && !any(!both(both(fits(0), fits(1)), both(fits(2), fits(3)))); done += run) {
      TAPEGRAD_INDEPENDENT_ITERATIONS
      for (std::int64_t i = 0; i < run; ++i) to[done + i] = static_cast<To>(from[done + i]);
    }
  }
  for (; done < count; ++done) to[done] = kernel::convert<To>(from[done]);
}

template <class To, class From>
[[gnu::flatten]] void copy_tile(const Tile& tile) {
  const auto [to_data, from_data, rows, columns, to_row, to_column, from_row, from_column] = tile;
  auto* to = static_cast<Computed<To>*>(to_data);
  const auto* from = static_cast<const Computed<From>*>(from_data);
  if constexpr (std::same_as<To, From> && std::floating_point<To>) {
    if (to_column == 1 && from_row == 1 && from_column != 0 && from_column != 1 && rows > 1) {
      return copy_transposed(to, to_row, from, from_column, rows, columns);
    }
    if (to_column == 1 && from_column == 1 && columns >= Vector<To>::size) {
      return copy_rows(to, to_row, from, from_row, rows, columns);
    }
  }
  for (std::int64_t row = 0; row < rows; ++row, to += to_row, from += from_row) {
    if (to_column == 1 && from_column == 1) {
      convert_row<To, From>(to, from, columns);
    } else if (to_column == 1 && from_column == 0) {
      std::fill_n(to, columns, kernel::convert<To>(*from));
    } else {
      for (std::int64_t i = 0; i < columns; ++i) to[i * to_column] = kernel::convert<To>(from[i * from_column]);
    }
  }
}

}  // namespace

[[gnu::flatten]] void install_copy(KernelTable& table) {
  detail::for_each_element_type([&]<class To>(To) {
    detail::for_each_element_type([&]<class From>(From) {
      if constexpr (is_baseline || std::floating_point<To> || !is_integer(dtype_of<From>)) {
        table.copy[column_of<To>][column_of<From>] = copy_tile<To, From>;
      }
    });
  });
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA

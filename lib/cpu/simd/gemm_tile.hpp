// The innermost loops of a matrix product, which keep a tile of c in registers.
#pragma once

#include <algorithm>
#include <cstring>

#include "cpu/simd/vector.hpp"
#include "device/tasks.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {

inline constexpr int tile_rows = 6;
inline constexpr int tile_vectors = sizeof(Vector<float>) == 64 ? 4 : 2;  // AVX-512 has twice the registers
inline constexpr std::int64_t cache_line = 64;

/// The columns of a tile.
template <class T>
inline constexpr std::int64_t panel_width = tile_vectors * Vector<T>::size;

template <class T>
struct View {
  const T* data;
  std::int64_t row_stride, column_stride;

  View(const T* first, std::int64_t rows_apart, std::int64_t columns_apart)
      : data(first), row_stride(rows_apart), column_stride(columns_apart) {}
  View(const kernel::Matrix& matrix)
      : View(static_cast<const T*>(matrix.data), matrix.row_stride, matrix.column_stride) {}

  const T* at(std::int64_t row, std::int64_t column) const { return data + row * row_stride + column * column_stride; }
  View from(std::int64_t row, std::int64_t column) const { return {at(row, column), row_stride, column_stride}; }
  View transposed() const { return {data, column_stride, row_stride}; }
};

/// Brings a matrix that will be needed next into the cache, a little with each tile.
class Lookahead {
 public:
  Lookahead() = default;

  template <class T>
  Lookahead(View<T> matrix, std::int64_t rows, std::int64_t columns, std::int64_t steps) {
    if (matrix.column_stride != 1) {
      matrix = matrix.transposed();
      std::swap(rows, columns);
    }
    if (matrix.column_stride != 1) return;
    row_ = reinterpret_cast<const char*>(matrix.data);
    stride_ = matrix.row_stride * std::int64_t{sizeof(T)};
    length_ = columns * std::int64_t{sizeof(T)};
    rows_ = rows;
    rows_per_step_ = (rows + steps - 1) / steps;
  }

  void step() {
    for (std::int64_t left = std::min(rows_, rows_per_step_); left > 0; --left, --rows_, row_ += stride_) {
      for (std::int64_t at = 0; at < length_; at += cache_line) __builtin_prefetch(row_ + at, 0, 2);
    }
  }

 private:
  const char* row_ = nullptr;
  std::int64_t stride_ = 0, length_ = 0, rows_ = 0, rows_per_step_ = 0;
};

/// A few rows of a times `width` columns of b, whose rows can be read in whole vectors.
template <class T>
struct TileRow {
  View<T> a;
  const T* b;
  std::int64_t b_stride;
  std::int64_t panel_stride;  // from one tile's columns of b to the next's
  std::int64_t depth, width;
  T* c;
  std::int64_t c_stride;
  const T* addend;  // null, a bias, or c itself
  std::int64_t addend_stride;
  Lookahead* next_a = nullptr;
  Lookahead* next_b = nullptr;
};

/// Which operand a tile packs as it reads it. That costs next to nothing, as the multipliers never wait for it.
enum class Packs : std::uint8_t { neither, a, b };

// Unless `Whole`, only the first `task.width` columns count.
template <class T, int Rows, int Vectors, bool Whole, Packs Packed = Packs::neither>
void multiply_tile(const TileRow<T>& task, T* packed = nullptr) {
  using V = Vector<T>;
  std::array<std::array<V, Vectors>, Rows> sums;
  const auto for_each_sum = [&](const auto& visit) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < Vectors; ++j) visit(sums[i][j], std::int64_t(i), std::int64_t(j) * V::size);
    }
  };

  for_each_sum([](V& sum, std::int64_t, std::int64_t) { sum = 0; });
  View<T> a = task.a;
  const T* b = task.b;
  if (task.depth <= 0) __builtin_unreachable();
#pragma GCC unroll 4
  for (std::int64_t left = task.depth; left > 0; --left, a.data += a.column_stride, b += task.b_stride) {
    for_each_sum([&](V& sum, std::int64_t row, std::int64_t column) {
      sum = multiply_add(V(a.data[row * a.row_stride]), V::load(b + column), sum);
    });
    if constexpr (Packed == Packs::a) std::memcpy(std::exchange(packed, packed + Rows), a.data, Rows * sizeof(T));
    if constexpr (Packed == Packs::b) {
#pragma GCC unroll 8
      for (std::int64_t j = 0; j < Vectors; ++j)
        V::load(b + j * V::size).store(std::exchange(packed, packed + V::size));
    }
  }

  const std::int64_t last_width = task.width - (Vectors - 1) * V::size;
  const auto is_whole = [](std::int64_t column) { return Whole || column < (Vectors - 1) * V::size; };
  if (task.addend) {
    for_each_sum([&](V& sum, std::int64_t row, std::int64_t column) {
      const T* from = task.addend + row * task.addend_stride + column;
      sum = sum + (is_whole(column) ? V::load(from) : V::load(from, last_width));
    });
  }
  for_each_sum([&](V& sum, std::int64_t row, std::int64_t column) {
    sum.store(task.c + row * task.c_stride + column, is_whole(column) ? V::size : last_width);
  });
}

/// Takes as many whole tiles as there are, or just one if it packs a, and leaves the rest in `given`.
template <class T, int Rows, int Vectors, Packs Packed = Packs::neither>
[[gnu::flatten, gnu::noinline]] void multiply_whole_tiles(TileRow<T>& given, T* packed = nullptr) {
  constexpr std::int64_t width = Vectors * Vector<T>::size;
  TileRow<T> task = given;  // a copy, which the stores to c cannot be thought to change
  while (task.width >= width) {
    if (task.next_a) {
      task.next_a->step();
      task.next_b->step();
      for (std::int64_t row = 0; row < Rows; ++row) __builtin_prefetch(task.c + row * task.c_stride + width - 1, 1);
    }
    multiply_tile<T, Rows, Vectors, true, Packed>(task, packed);
    task.width -= width;
    task.b += task.panel_stride * (Vectors / tile_vectors);
    task.c += width;
    if (task.addend) task.addend += width;
    if constexpr (Packed == Packs::a) break;
    if constexpr (Packed == Packs::b) packed += task.depth * width;
  }
  given.width = task.width;
  given.b = task.b;
  given.c = task.c;
  given.addend = task.addend;
}

template <class T, int Rows, int Vectors = tile_vectors>
[[gnu::flatten, gnu::noinline]] void multiply_last_tile(const TileRow<T>& given) {
  if constexpr (Vectors > 1) {
    if (given.width <= (Vectors - 1) * Vector<T>::size) return multiply_last_tile<T, Rows, Vectors - 1>(given);
  }
  multiply_tile<T, Rows, Vectors, false>(TileRow<T>(given));
}

/// Does `task` for `rows` rows, at most `tile_rows`.
template <class T, int Rows = tile_rows>
void multiply_tiles(TileRow<T>& task, std::int64_t rows) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return multiply_tiles<T, Rows - 1>(task, rows);
  }
  // Few rows need more columns to keep the multipliers busy, which they can have where panels lie side by side.
  if constexpr (Rows <= 3) {
    if (task.panel_stride == panel_width<T>) multiply_whole_tiles<T, Rows, Rows == 1 ? 8 : 4>(task);
  }
  if (task.width >= panel_width<T>) multiply_whole_tiles<T, Rows, tile_vectors>(task);
  if (task.width > 0) multiply_last_tile<T, Rows>(task);
}

/// The height of the tile at `row`. Two tiles of four rows keep the multipliers busier than one of six and one of two.
constexpr std::int64_t tile_height(std::int64_t row, std::int64_t rows) {
  const std::int64_t left = rows - row;
  return left > tile_rows && left < 2 * tile_rows ? (left + 1) / 2 : std::min<std::int64_t>(left, tile_rows);
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA

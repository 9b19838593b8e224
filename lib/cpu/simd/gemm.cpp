// Matrix products. A tile of c stays in registers while a few rows of a, in the first-level cache, meet a panel of b
// from a block that fits the second. Each element is summed in the order of k, in blocks that depend on k alone.
#include "cpu/simd/fold.hpp"
#include "cpu/simd/install.hpp"
#include "cpu/simd/transpose.hpp"
#include "kernel/functors/arithmetic.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

using kernel::Product;

constexpr int tile_rows = 6;
constexpr int tile_vectors = sizeof(Vector<float>) == 64 ? 4 : 2;  // AVX-512 has twice the registers
constexpr std::int64_t deepest_block = 256;
constexpr std::int64_t block_bytes = 256 << 10;
constexpr std::int64_t packed_rows = 16;  // at least tile_rows, and a whole vector
static_assert(block_bytes + deepest_block * packed_rows * sizeof(double) <= gemm_scratch_bytes);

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
};

// One tile's work. The rows of b can be read in whole vectors, though only `width` columns count.
template <class T>
struct TileTask {
  View<T> a;
  const T* b;
  std::int64_t b_stride;
  std::int64_t depth, width;
  T* c;
  std::int64_t c_stride;
  const T* addend;  // null, a bias, or c itself
  std::int64_t addend_stride;
};

template <class T, int Rows, int Vectors>
[[gnu::flatten, gnu::noinline]] void multiply_tile(const TileTask<T>& task) {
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
  const std::int64_t b_stride = task.b_stride;
#pragma GCC unroll 2
  for (std::int64_t left = task.depth; left > 0; --left, a.data += a.column_stride, b += b_stride) {
    for_each_sum([&](V& sum, std::int64_t row, std::int64_t column) {
      sum = multiply_add(V(a.data[row * a.row_stride]), V::load(b + column), sum);
    });
  }

  const std::int64_t last_width = task.width - (Vectors - 1) * V::size;
  const TileTask<T> to = task;  // a copy, which the stores below cannot be thought to change
  for_each_sum([&](V& sum, std::int64_t row, std::int64_t column) {
    const bool whole = column < (Vectors - 1) * V::size || last_width == V::size;
    if (to.addend) {
      const T* from = to.addend + row * to.addend_stride + column;
      sum = sum + (whole ? V::load(from) : V::load(from, last_width));
    }
    sum.store(to.c + row * to.c_stride + column, whole ? V::size : last_width);
  });
}

template <class T, int Rows = tile_rows, int Vectors = tile_vectors>
void multiply_tile(const TileTask<T>& task, std::int64_t rows) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return multiply_tile<T, Rows - 1, Vectors>(task, rows);
  }
  if constexpr (Vectors > 1) {
    if (task.width <= (Vectors - 1) * Vector<T>::size) return multiply_tile<T, Rows, Vectors - 1>(task, rows);
  }
  multiply_tile<T, Rows, Vectors>(task);
}

// Copies `rows` by `columns` elements to rows that are `stride` apart, with zeros up to the next whole vector.
template <class T>
void pack(T* to, std::int64_t stride, View<T> from, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t size = Vector<T>::size;
  if (from.column_stride == 1) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for_each_vector<T>(columns, [&](std::int64_t at, auto n) {
        load(from.data + row * from.row_stride + at, n).store(to + row * stride + at);
      });
    }
    return;
  }
  if (columns % size != 0) {
    for (std::int64_t row = 0; row < rows; ++row) Vector<T>(0).store(to + row * stride + columns / size * size);
  }
  if (from.row_stride == 1) return copy_transposed(to, stride, from.data, from.column_stride, rows, columns);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) to[row * stride + column] = *from.at(row, column);
  }
}

// Adds the products over `depth` values of k from `k0` to `width` columns of c from `n0`.
template <class T>
void multiply_block(const Product& product, std::int64_t k0, std::int64_t depth, std::int64_t n0, std::int64_t width,
                    T* scratch) {
  constexpr std::int64_t panel = tile_vectors * Vector<T>::size;
  const View<T> a = View<T>(product.a).from(0, k0);
  const View<T> b = View<T>(product.b).from(k0, n0);

  // Packing b pays once several rows of tiles read it, unless it is small enough to stay in the first-level cache.
  const bool small = depth * std::abs(b.row_stride) * std::int64_t{sizeof(T)} <= 16 << 10;
  const bool in_place = b.column_stride == 1 && (small || product.m <= 2 * tile_rows);
  const std::int64_t first_packed = !in_place ? 0 : width % Vector<T>::size == 0 ? width : width / panel * panel;
  for (std::int64_t j = first_packed; j < width; j += panel) {
    pack(scratch + j * depth, panel, b.from(0, j), depth, std::min(panel, width - j));
  }

  // A transposed a takes a cache line for each k, and those lines compete for few places in the cache.
  const bool pack_a = a.row_stride == 1 && a.column_stride > packed_rows && width > 4 * panel;
  T* const packed_a = scratch + block_bytes / std::int64_t{sizeof(T)};
  constexpr std::int64_t packed_stride = std::max<std::int64_t>(8, Vector<T>::size);

  const bool adds_to_c = k0 > 0 || product.accumulate;
  const T* bias = product.bias ? static_cast<const T*>(product.bias) + n0 : nullptr;
  for (std::int64_t i = 0; i < product.m;) {
    // Two tiles of four rows keep the multipliers busier than one of six and one of two.
    const std::int64_t left = product.m - i;
    const std::int64_t rows =
        left > tile_rows && left < 2 * tile_rows ? (left + 1) / 2 : std::min<std::int64_t>(left, tile_rows);
    TileTask<T> task{
        a.from(i, 0), nullptr, 0, depth, 0, nullptr, product.c_stride, nullptr, adds_to_c ? product.c_stride : 0};
    if (pack_a) {
      pack(packed_a, packed_stride, View<T>(task.a.data, a.column_stride, 1), depth, rows);
      task.a = {packed_a, 1, packed_stride};
    }
    for (std::int64_t j = 0; j < width; j += panel) {
      task.b = j < first_packed ? b.at(0, j) : scratch + j * depth;
      task.b_stride = j < first_packed ? b.row_stride : panel;
      task.width = std::min(panel, width - j);
      task.c = static_cast<T*>(product.c) + i * product.c_stride + n0 + j;
      task.addend = adds_to_c ? task.c : bias ? bias + j : nullptr;
      multiply_tile(task, rows);
    }
    i += rows;
  }
}

template <class T>
void finish_element(const Product& product, std::int64_t row, std::int64_t column, T sum) {
  T& element = static_cast<T*>(product.c)[row * product.c_stride + column];
  const T addend = product.accumulate ? element : product.bias ? static_cast<const T*>(product.bias)[column] : T(0);
  element = static_cast<T>(sum + addend);
}

// For a thin product whose operands both run along k, packing would cost as much as the arithmetic.
template <class T>
void multiply_by_dots(const Product& product) {
  const View<T> a = product.a;
  const View<T> b = product.b;
  for (std::int64_t i = 0; i < product.m; ++i) {
    for (std::int64_t j = 0; j < product.n; ++j) {
      const T* row = a.at(i, 0);
      const T* column = b.at(0, j);
      const auto term = [&](std::int64_t at, auto n) { return load(row + at, n) * load(column + at, n); };
      finish_element(product, i, j, fold<kernel::Add>(product.k, T(0), term).first());
    }
  }
}

template <std::floating_point T>
[[gnu::flatten]] void multiply(const Product& product, void* scratch) {
  const auto& [m, n, k, a, b, c, c_stride, bias, accumulate] = product;
  if (std::min(m, n) <= 2 && k >= 2 * Vector<T>::size && a.column_stride == 1 && b.row_stride == 1) {
    return multiply_by_dots<T>(product);
  }
  if (n == 1 && m > 1 && a.row_stride == 1 && c_stride == 1 && !bias) {
    // A column is a row in memory, and the transposed product fills its vectors.
    return multiply<T>({1, m, k, {b.data, 0, b.row_stride}, {a.data, a.column_stride, 1}, c, m, nullptr, accumulate},
                       scratch);
  }
  constexpr std::int64_t panel = tile_vectors * Vector<T>::size;
  const std::int64_t blocks = (k + deepest_block - 1) / deepest_block;
  const std::int64_t depth = (k + blocks - 1) / blocks;
  const std::int64_t width = block_bytes / (depth * std::int64_t{sizeof(T)}) / panel * panel;
  for (std::int64_t n0 = 0; n0 < n; n0 += width) {
    for (std::int64_t k0 = 0; k0 < k; k0 += depth) {
      multiply_block(product, k0, std::min(depth, k - k0), n0, std::min(width, n - n0), static_cast<T*>(scratch));
    }
  }
}

template <std::integral T>
[[gnu::flatten]] void multiply(const Product& product, void* /*scratch*/) {
  const View<T> a = product.a;
  const View<T> b = product.b;
  for (std::int64_t i = 0; i < product.m; ++i) {
    for (std::int64_t j = 0; j < product.n; ++j) {
      T sum = 0;
      for (std::int64_t p = 0; p < product.k; ++p) sum = static_cast<T>(sum + *a.at(i, p) * *b.at(p, j));
      finish_element(product, i, j, sum);
    }
  }
}

}  // namespace

[[gnu::flatten]] void install_gemm(KernelTable& table) {
  detail::for_each_element_type([&]<class T>(T) {
    if constexpr (!std::same_as<T, bool>) table.gemm[column_of<T>] = multiply<T>;
  });
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA

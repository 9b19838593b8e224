// Matrix products. A tile of c stays in registers while a few rows of a, in the first-level cache, meet a panel of b
// from a block that fits the second. Each element is summed in the order of k, in blocks that depend on k alone.
#include "cpu/simd/fold.hpp"
#include "cpu/simd/gemm_packing.hpp"
#include "cpu/simd/install.hpp"
#include "kernel/functors/arithmetic.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

using kernel::Product;

constexpr std::int64_t b_block_bytes = 128 << 10;

// The products over `depth` values of k, for some rows of c. `a` and `b` start at the first of those.
template <class T>
class Slab {
 public:
  Slab(const Product& product, std::int64_t m0, std::int64_t rows, std::int64_t k0, std::int64_t depth, T* scratch)
      : a_(View<T>(product.a).from(m0, k0)),
        b_(View<T>(product.b).from(k0, 0)),
        c_(static_cast<T*>(product.c) + m0 * product.c_stride),
        c_stride_(product.c_stride),
        adds_to_c_(k0 > 0 || product.accumulate),
        bias_(static_cast<const T*>(product.bias)),
        rows_(rows),
        columns_(product.n),
        depth_(depth),
        has_next_(k0 + 2 * depth <= product.k),
        looks_ahead_(depth >= 32 && bytes(product.m * (product.k + product.n) + product.k * product.n) > 384 << 10),
        packed_b_(scratch) {}

  void multiply() {
    const std::int64_t panels = (columns_ + panel - 1) / panel;
    std::int64_t width = panels * panel;
    if (bytes(width * depth_) > b_block_bytes) {
      const std::int64_t most = b_block_bytes / bytes(depth_ * panel);
      const std::int64_t blocks = (panels + most - 1) / most;
      width = (panels + blocks - 1) / blocks * panel;
    }
    pack_a(packed_b_ + width * depth_);
    for (std::int64_t n0 = 0; n0 < columns_; n0 += width) multiply_block(n0, std::min(width, columns_ - n0));
  }

 private:
  static constexpr std::int64_t panel = panel_width<T>;
  static constexpr std::int64_t bytes(std::int64_t elements) { return elements * std::int64_t{sizeof(T)}; }

  // A transposed a takes a cache line for each k, and rows that are a whole number of pages apart compete for one place
  // in the cache. Either is worth a copy once several panels read it.
  void pack_a(T* packed) {
    if (a_.row_stride == 1 && a_.column_stride > 2 * tile_rows) {
      const std::int64_t room = bytes(a_.column_stride) % 512 == 0 ? 16 << 10 : b_block_bytes;
      if (bytes(depth_ * a_.column_stride) <= room || columns_ <= 2 * panel) return;
      pack_tiles(packed, a_, rows_, depth_);
      a_ = {packed, depth_, 1};
      a_is_tiled_ = true;
    } else if (bytes(a_.row_stride) % 4096 == 0 && a_.row_stride != 0 && rows_ > 3 && columns_ > 4 * panel) {
      const std::int64_t stride = (depth_ + Vector<T>::size - 1) / Vector<T>::size * Vector<T>::size;
      pack(packed, stride, a_, rows_, depth_);
      a_ = {packed, stride, 1};
    }
  }

  // Packing b pays once several rows of tiles read it, unless it is small enough to stay in the cache as it lies.
  bool reads_b_in_place() const {
    const std::int64_t span = bytes(depth_ * std::abs(b_.row_stride));
    return b_.column_stride == 1 && (span <= 24 << 10 || rows_ <= (span <= b_block_bytes ? 6 : 1) * tile_rows);
  }

  void multiply_block(std::int64_t n0, std::int64_t width) const {
    // In place, only the columns past the last whole vector need a copy, to pad them.
    const std::int64_t direct = !reads_b_in_place() ? 0 : width % Vector<T>::size == 0 ? width : width / panel * panel;
    if (direct < width) pack_panels(packed_b_, b_.from(0, n0 + direct), depth_, width - direct);

    const std::int64_t panels = std::max<std::int64_t>(width / panel, 1);
    Lookahead next_a;
    Lookahead next_b;
    if (looks_ahead_ && rows_ > tile_rows && (n0 + width < columns_ || has_next_)) {
      const bool wraps = n0 + width == columns_;
      next_b = {wraps ? b_.from(depth_, 0) : b_.from(0, n0 + width), depth_,
                wraps ? width : std::min(width, columns_ - n0 - width), panels * (rows_ / tile_rows)};
    }
    for (std::int64_t row = 0, height = 0; row < rows_; row += height) {
      height = tile_height(row, rows_);
      if (looks_ahead_ && a_.column_stride == 1 && row + height < rows_) {
        next_a = {a_.from(row + height, 0), tile_height(row + height, rows_), depth_, panels};
      }
      const auto multiply_part = [&](const T* b, std::int64_t b_stride, std::int64_t panel_stride, std::int64_t first,
                                     std::int64_t count) {
        T* const c = c_ + row * c_stride_ + first;
        TileRow<T> task{.a = a_is_tiled_ ? View<T>(a_.at(row, 0), 1, height) : a_.from(row, 0),
                        .b = b,
                        .b_stride = b_stride,
                        .panel_stride = panel_stride,
                        .depth = depth_,
                        .width = count,
                        .c = c,
                        .c_stride = c_stride_,
                        .addend = adds_to_c_ ? c
                                  : bias_    ? bias_ + first
                                             : nullptr,
                        .addend_stride = adds_to_c_ ? c_stride_ : 0,
                        .next_a = looks_ahead_ ? &next_a : nullptr,
                        .next_b = &next_b};
        multiply_tiles(task, height);
      };
      if (direct > 0) multiply_part(b_.at(0, n0), b_.row_stride, panel, n0, direct);
      if (direct < width) multiply_part(packed_b_, panel, panel * depth_, n0 + direct, width - direct);
    }
  }

  View<T> a_, b_;
  T* c_;
  std::int64_t c_stride_;
  bool adds_to_c_;
  const T* bias_;
  std::int64_t rows_, columns_, depth_;
  bool has_next_;     // a whole slab follows along k
  bool looks_ahead_;  // the operands are too large to be in the cache already
  bool a_is_tiled_ = false;
  T* packed_b_;
};

template <class T>
void finish_element(const Product& product, std::int64_t row, std::int64_t column, T sum) {
  T& element = static_cast<T*>(product.c)[row * product.c_stride + column];
  const T addend = product.accumulate ? element : product.bias ? static_cast<const T*>(product.bias)[column] : T(0);
  element = static_cast<T>(sum + addend);
}

// `vector` times as many rows of `matrix` as a register has lanes, or `count` if that is fewer.
template <class T>
Vector<T> dots(const T* vector, View<T> matrix, std::int64_t count, std::int64_t depth) {
  constexpr std::size_t size = Vector<T>::size;
  std::array<const T*, size> rows;
  Square<T> sums;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < size; ++i) {
    rows[i] = matrix.at(std::min(std::int64_t(i), count - 1), 0);
    sums[i] = 0;
  }
  for_each_vector<T>(depth, [&](std::int64_t at, auto n) {
    const Vector<T> shared = load(vector + at, n);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < size; ++i) sums[i] = multiply_add(shared, load(rows[i] + at, n), sums[i]);
  });
  transpose<T>(sums);
#pragma GCC unroll 4
  for (std::size_t half = size / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < half; ++i) sums[i] = sums[i] + sums[i + half];
  }
  return sums[0];
}

// For a thin product whose operands both run along k, packing would cost as much as the arithmetic.
template <class T>
[[gnu::flatten, gnu::noinline]] void multiply_by_dots(const Product& product) {
  constexpr std::int64_t size = Vector<T>::size;
  const bool tall = product.m > product.n;
  const View<T> few = tall ? View<T>(product.b).transposed() : product.a;
  const View<T> many = tall ? product.a : View<T>(product.b).transposed();
  const auto [few_count, many_count] = std::minmax(product.m, product.n);
  const bool stores_vectors = !tall || (product.c_stride == 1 && !product.bias);

  for (std::int64_t j = 0; j < many_count; j += size) {
    const std::int64_t count = std::min(size, many_count - j);
    for (std::int64_t i = 0; i < few_count; ++i) {
      // A long sum goes in blocks, so that it drifts little.
      Vector<T> total = 0;
      for (std::int64_t k0 = 0; k0 < product.k; k0 += gemm_depth * size) {
        total = total + dots(few.at(i, k0), many.from(j, k0), count, std::min(gemm_depth * size, product.k - k0));
      }
      if (stores_vectors) {
        T* const c = static_cast<T*>(product.c) + (tall ? 0 : i * product.c_stride) + j;
        const T* addend = product.accumulate ? c : product.bias ? static_cast<const T*>(product.bias) + j : nullptr;
        (total + (addend ? Vector<T>::load(addend, count) : Vector<T>(0))).store(c, count);
      } else {
        std::array<T, size> sums;
        total.store(sums.data());
        for (std::int64_t lane = 0; lane < count; ++lane) finish_element(product, j + lane, i, sums[std::size_t(lane)]);
      }
    }
  }
}

// The same for too few elements to fill a register.
template <class T>
[[gnu::flatten, gnu::noinline]] void multiply_by_single_dots(const Product& product) {
  const View<T> a = product.a;
  const View<T> b = product.b;
  for (std::int64_t i = 0; i < product.m; ++i) {
    for (std::int64_t j = 0; j < product.n; ++j) {
      const auto term = [&](std::int64_t at, auto n) { return load(a.at(i, at), n) * load(b.at(at, j), n); };
      finish_element(product, i, j, fold<kernel::Add>(product.k, T(0), term).first());
    }
  }
}

template <std::floating_point T>
[[gnu::flatten]] void multiply(const Product& product, void* scratch) {
  const auto& [m, n, k, a, b, c, c_stride, bias, accumulate] = product;
  if (std::min(m, n) <= 2 && k >= 2 * Vector<T>::size && a.column_stride == 1 && b.row_stride == 1) {
    return std::max(m, n) <= 2 ? multiply_by_single_dots<T>(product) : multiply_by_dots<T>(product);
  }
  if (n == 1 && m > 1 && a.row_stride == 1 && c_stride == 1 && !bias) {
    // A column is a row in memory, and the transposed product fills its vectors.
    return multiply<T>({1, m, k, {b.data, 0, b.row_stride}, {a.data, a.column_stride, 1}, c, m, nullptr, accumulate},
                       scratch);
  }
  const auto even_share = [](std::int64_t total, std::int64_t most) {
    const std::int64_t parts = (total + most - 1) / most;
    return parts == 1 ? total : (total + parts - 1) / parts;
  };
  const std::int64_t depth = even_share(k, gemm_depth);
  const std::int64_t rows = even_share(m, gemm_rows * 4 / std::int64_t{sizeof(T)});
  for (std::int64_t m0 = 0; m0 < m; m0 += rows) {
    for (std::int64_t k0 = 0; k0 < k; k0 += depth) {
      Slab<T>(product, m0, std::min(rows, m - m0), k0, std::min(depth, k - k0), static_cast<T*>(scratch)).multiply();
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

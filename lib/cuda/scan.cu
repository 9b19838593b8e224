// If the lines are short, or there are enough to fill the GPU, one thread scans each from end to end. Otherwise they
// are cut into pieces, and a scan over the pieces' totals gives each piece its starting value.
#include <cmath>
#include <concepts>
#include <type_traits>

#include "cuda/drivers.hpp"
#include "cuda/fold.cuh"
#include "cuda/grid.cuh"
#include "device/scan.hpp"

namespace tapegrad::cuda {
namespace {

using kernel::Scan;
using kernel::ScanTask;

constexpr std::int64_t longest_whole_line = 256;
constexpr std::int64_t enough_lines = 1 << 15;
constexpr std::int64_t piece_length = 64;

template <class T>
using Running = std::conditional_t<std::floating_point<T>, double, T>;

template <Scan Kind, class R>
__device__ R initial() {
  return Kind == Scan::product || Kind == Scan::absorbing_product ? R(1) : R(0);
}

template <Scan Kind, class R>
__device__ R advance(R running, R x, [[maybe_unused]] R factor) {
  if constexpr (Kind == Scan::sum) {
    return running + x;
  } else if constexpr (Kind == Scan::product) {
    return running * x;
  } else if constexpr (Kind == Scan::absorbing_product) {
    return kernel::AbsorbingMultiply::of(running, x);
  } else {
    return kernel::AbsorbingMultiply::of(running, factor) + x;
  }
}

// Each line in `per_line` pieces of up to `length`, counted in the order of the sweep: `[outer, per_line, inner]`.
struct Pieces {
  std::int64_t length, per_line, count;
};

// One of them, whose `length` elements are `step` apart from `first`.
struct Piece {
  __device__ Piece(const ScanTask& task, Pieces pieces, std::int64_t item) {
    const std::int64_t column = item % task.inner;
    const std::int64_t slab = item / task.inner / pieces.per_line;
    const std::int64_t before = item / task.inner % pieces.per_line * pieces.length;
    line = slab * task.inner + column;
    first = (slab * task.length + (task.reverse ? task.length - 1 - before : before)) * task.inner + column;
    step = task.reverse ? -task.inner : task.inner;
    length = kernel::smaller(pieces.length, task.length - before);
    starts_line = before == 0;
    ends_line = before + length == task.length;
  }

  /// Calls `visit(at, x, factor)` in order. Loading eight first hides their latency, and uses whole sectors of memory.
  template <Scan Kind, class T, class Visit>
  __device__ void for_each(const ScanTask& task, const Visit& visit) const {
    constexpr int batch = 8;
    const auto* input = static_cast<const T*>(task.input);
    const auto factor = [&](std::int64_t at) {
      return Kind == Scan::recurrence ? static_cast<const T*>(task.factors)[at] : T(0);
    };
    std::int64_t at = first, left = length;
    for (; left >= batch; left -= batch, at += batch * step) {
      T elements[batch], factors[batch];
      for (int i = 0; i < batch; ++i) {
        elements[i] = input[at + i * step];
        factors[i] = factor(at + i * step);
      }
      for (int i = 0; i < batch; ++i) visit(at + i * step, elements[i], factors[i]);
    }
    for (; left > 0; --left, at += step) visit(at, input[at], factor(at));
  }

  std::int64_t line, first, step, length;
  bool starts_line, ends_line;
};

// The data that the passes over pieces share.
//
// A floating product depends on its grouping once a part of it overflows or underflows: 0 * 1e200 * 1e200 is 0 from the
// left and NaN from the right. So if a piece ends with a different kind of number than the next starts from, its line
// is marked `suspect`, and one thread scans it again from end to end.
template <class R>
struct Carries {
  R* totals = nullptr;    // for each piece, its scan from the initial value
  R* products = nullptr;  // for each piece of a recurrence, the product of its factors
  R* starts = nullptr;    // for each piece, the running value before it
  int* suspect = nullptr;
};

__device__ bool same_kind(double a, double b) {
  if (std::isfinite(a) && std::isfinite(b)) return (a == 0) == (b == 0);
  return a == b || (std::isnan(a) && std::isnan(b));
}

template <Scan Kind, class T>
__global__ void total_pieces(ScanTask task, Pieces pieces, Carries<Running<T>> carries) {
  using R = Running<T>;
  for (std::int64_t item = first_item(); item < pieces.count; item += item_step()) {
    const Piece piece(task, pieces, item);
    R total = initial<Kind, R>();
    R product = 1;
    piece.for_each<Kind, T>(task, [&](std::int64_t /*at*/, R x, R factor) {
      total = advance<Kind>(total, x, factor);
      product = kernel::AbsorbingMultiply::of(product, factor);
    });
    carries.totals[item] = total;
    if (Kind == Scan::recurrence) carries.products[item] = product;
    if (carries.suspect && piece.starts_line) carries.suspect[piece.line] = 0;
  }
}

// Scans every piece, or only the lines that `only` marks.
template <Scan Kind, class T>
__global__ void scan_pieces(ScanTask task, Pieces pieces, Carries<Running<T>> carries, const int* only) {
  using R = Running<T>;
  auto* output = static_cast<T*>(task.output);
  for (std::int64_t item = first_item(); item < pieces.count; item += item_step()) {
    const Piece piece(task, pieces, item);
    if (only && only[piece.line] == 0) continue;
    R running = carries.starts ? carries.starts[item] : initial<Kind, R>();
    piece.for_each<Kind, T>(task, [&](std::int64_t at, R x, R factor) {
      const R next = advance<Kind>(running, x, factor);
      output[at] = static_cast<T>(task.exclusive ? running : next);
      running = next;
    });
    if constexpr (std::floating_point<T>) {
      if (carries.suspect && !piece.ends_line && !same_kind(running, carries.starts[item + task.inner])) {
        atomicOr(carries.suspect + piece.line, 1);
      }
    }
  }
}

template <Scan Kind, class T>
void scan_lines(const ScanTask& task) {
  using R = Running<T>;
  const std::int64_t lines = task.outer * task.inner;
  const auto scan_whole = [&](const int* only) {
    launch(scan_pieces<Kind, T>, blocks_for(lines), block_size, task, Pieces{task.length, 1, lines}, Carries<R>{},
           only);
  };
  if (task.length <= longest_whole_line || lines >= enough_lines) return scan_whole(nullptr);

  const std::int64_t per_line = divide_up(task.length, piece_length);
  const Pieces pieces{piece_length, per_line, lines * per_line};
  const Scratch numbers(3 * static_cast<std::size_t>(pieces.count) * sizeof(R));
  const Scratch marks(static_cast<std::size_t>(lines) * sizeof(int));
  const Carries<R> carries{numbers.data<R>(), numbers.data<R>() + pieces.count, numbers.data<R>() + 2 * pieces.count,
                           std::floating_point<T> && Kind != Scan::sum ? marks.data<int>() : nullptr};

  launch(total_pieces<Kind, T>, blocks_for(pieces.count), block_size, task, pieces, carries);
  scan_lines<Kind, R>({Kind, dtype_of<R>, /*exclusive=*/true, /*reverse=*/false, carries.totals, carries.products,
                       carries.starts, task.outer, per_line, task.inner});
  launch(scan_pieces<Kind, T>, blocks_for(pieces.count), block_size, task, pieces, carries, nullptr);
  if (carries.suspect) scan_whole(carries.suspect);
}

template <class T>
void scan_as(const ScanTask& task) {
  if (task.scan == Scan::sum) return scan_lines<Scan::sum, T>(task);
  if (task.scan == Scan::product) return scan_lines<Scan::product, T>(task);
  if constexpr (std::floating_point<T>) {
    if (task.scan == Scan::absorbing_product) return scan_lines<Scan::absorbing_product, T>(task);
    scan_lines<Scan::recurrence, T>(task);
  }
}

}  // namespace

void scan(const ScanTask& task) {
  if (task.dtype == float32) return scan_as<float>(task);
  if (task.dtype == float64) return scan_as<double>(task);
  scan_as<Wrapping<std::int64_t>>(task);
}

}  // namespace tapegrad::cuda

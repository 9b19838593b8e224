// A tile of threads reduces a chunk of some neighbouring columns. A long axis is cut into chunks, whose results are
// then reduced in turn. The order depends only on the shape, and no accumulator takes many terms, which bounds the
// rounding error of sums.
#include <algorithm>
#include <bit>
#include <concepts>
#include <limits>
#include <type_traits>

#include "core/dtypes.hpp"
#include "cuda/drivers.hpp"
#include "cuda/fold.cuh"
#include "cuda/grid.cuh"
#include "device/tasks.hpp"

namespace tapegrad::cuda {
namespace {

using kernel::ReduceTask;
using kernel::Reduction;

// Reduces the elements themselves with the functor `F`.
template <class F, class T>
struct Values {
  using Partial = T;
  using Result = T;
  const T* input;

  __device__ T read(std::int64_t at, std::int64_t /*row*/, std::int64_t /*line*/) const { return input[at]; }
  __device__ static T identity() { return identity_of<F, T>(); }
  __device__ static T of(T a, T b) { return static_cast<T>(F::of(a, b)); }
  __device__ static T result_of(T partial) { return partial; }
  Values over(const T* results) const { return {results}; }
};

// Finds the first NaN, or else the first element that `F` prefers.
template <class F, class T>
struct Positions {
  struct Partial {
    T value;
    std::int64_t position;
  };
  using Result = std::int64_t;
  const T* input;
  std::int64_t length, inner;
  const std::int64_t* candidates = nullptr;  // in later passes, the positions that the chunks found

  __device__ Partial read(std::int64_t at, std::int64_t row, std::int64_t line) const {
    if (!candidates) return {input[at], row};
    return {input[(line / inner * length + candidates[at]) * inner + line % inner], candidates[at]};
  }
  __device__ static Partial identity() { return {identity_of<F, T>(), std::numeric_limits<std::int64_t>::max()}; }
  __device__ static Partial of(Partial a, Partial b) {
    const Partial first = a.position < b.position ? a : b;
    const Partial second = a.position < b.position ? b : a;
    return kernel::is_nan(first.value) || F::of(first.value, second.value) == first.value ? first : second;
  }
  __device__ static Result result_of(Partial partial) { return partial.position; }
  Positions over(const std::int64_t* results) const { return {input, length, inner, results}; }
};

// How `[outer, length, inner]` becomes `[outer, chunks, inner]`. The sides of a tile are powers of two.
struct Plan {
  Plan(std::int64_t outer_size, std::int64_t length_size, std::int64_t inner_size)
      : outer(outer_size), length(length_size), inner(inner_size), width(side_for(inner, warp_size)) {
    constexpr std::int64_t few_terms = 8, some_terms = 64, most_terms = 256;  // for one thread
    constexpr std::int64_t enough_threads = 1 << 18;
    constexpr int narrowest = 8;  // still reads whole sectors of memory

    // Narrower tiles are deeper, which may save a launch.
    while (width > narrowest && length > some_terms * (block_size / width) &&
           length <= some_terms * (block_size / narrowest)) {
      width /= 2;
    }
    depth = side_for(divide_up(length, few_terms), block_size / width);
    strips = divide_up(inner, width);
    const std::int64_t terms = divide_up(length, depth);
    const std::int64_t chunks_to_fill = divide_up(enough_threads, outer * strips * width * depth);
    const std::int64_t terms_to_fill = std::clamp(divide_up(terms, chunks_to_fill), some_terms / 2, most_terms);
    chunk = depth * (terms <= some_terms ? terms : terms_to_fill);
    chunks = divide_up(length, chunk);
    tiles = outer * chunks * strips;
  }

  static int side_for(std::int64_t items, int most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<std::int64_t>(items, most))));
  }

  std::int64_t outer, length, inner;
  int width, depth = 0;
  std::int64_t strips = 0, chunk = 0, chunks = 0, tiles = 0;
};

template <class Reducer>
__global__ void __launch_bounds__(block_size)
    reduce_chunks(Reducer reducer, Plan plan, typename Reducer::Result* output) {
  using Partial = typename Reducer::Partial;
  __shared__ Partial partials[block_size];
  const int thread = static_cast<int>(threadIdx.x);
  const int area = plan.width * plan.depth;
  const int level = thread % area / plan.width;
  const std::int64_t per_block = block_size / area;

  for (std::int64_t first = blockIdx.x * per_block; first < plan.tiles; first += gridDim.x * per_block) {
    const std::int64_t tile = first + thread / area;
    const std::int64_t column = tile % plan.strips * plan.width + thread % plan.width;
    const std::int64_t result_row = tile / plan.strips;
    const std::int64_t slab = result_row / plan.chunks;
    const std::int64_t start = result_row % plan.chunks * plan.chunk;
    const bool active = tile < plan.tiles && column < plan.inner;
    const std::int64_t end = active ? kernel::smaller(start + plan.chunk, plan.length) : 0;

    Partial partial = fold_range<Reducer>(start + level, end, plan.depth, Reducer::identity(), [&](std::int64_t row) {
      return reducer.read((slab * plan.length + row) * plan.inner + column, row, slab * plan.inner + column);
    });
    // A tree reduction: the upper half of the remaining levels passes its results to the lower half.
    for (int half = plan.depth / 2; half > 0; half /= 2) {
      if (level >= half && level < 2 * half) partials[thread] = partial;
      __syncthreads();
      if (level < half) partial = Reducer::of(partial, partials[thread + half * plan.width]);
    }
    if (active && level == 0) output[result_row * plan.inner + column] = Reducer::result_of(partial);
    if (plan.depth > 1) __syncthreads();
  }
}

template <class Reducer>
void reduce_with(const Reducer& reducer, const Plan& plan, void* output) {
  using Result = typename Reducer::Result;
  const unsigned blocks = blocks_for(plan.tiles, block_size / (plan.width * plan.depth));
  if (plan.chunks == 1) {
    return launch(reduce_chunks<Reducer>, blocks, block_size, reducer, plan, static_cast<Result*>(output));
  }
  const Scratch results(static_cast<std::size_t>(plan.outer * plan.chunks * plan.inner) * sizeof(Result));
  launch(reduce_chunks<Reducer>, blocks, block_size, reducer, plan, results.data<Result>());
  reduce_with(reducer.over(results.data<Result>()), Plan(plan.outer, plan.chunks, plan.inner), output);
}

template <class T>
void reduce_as(const ReduceTask& task) {
  const Plan plan(task.outer, task.length, task.inner);
  const auto run = [&](const auto& reducer) { reduce_with(reducer, plan, task.output); };
  const auto* input = static_cast<const T*>(task.input);
  const auto* terms = static_cast<const Wrapping<T>*>(task.input);
  switch (task.reduction) {
    case Reduction::sum:
      return run(Values<kernel::Add, Wrapping<T>>{terms});
    case Reduction::product:
      return run(Values<kernel::Multiply, Wrapping<T>>{terms});
    case Reduction::max:
      return run(Values<kernel::Maximum, T>{input});
    case Reduction::min:
      return run(Values<kernel::Minimum, T>{input});
    case Reduction::argmax:
      return run(Positions<kernel::Maximum, T>{input, task.length, task.inner});
    case Reduction::argmin:
      return run(Positions<kernel::Minimum, T>{input, task.length, task.inner});
    case Reduction::count:
      break;
  }
}

}  // namespace

void reduce(const ReduceTask& task) {
  detail::with_element_type(
      task.dtype, [&]<class T>(T) { reduce_as<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>>(task); });
}

}  // namespace tapegrad::cuda

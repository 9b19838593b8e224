#include <cstdlib>

#include "cuda/drivers.hpp"
#include "cuda/map.cuh"

namespace tapegrad::cuda {
namespace {

constexpr std::uint32_t tile_side = warp_size;
constexpr std::uint32_t rows_at_once = block_size / warp_size;
// A thinner matrix would leave most of a tile's threads idle, and the cache serves it well enough.
constexpr std::int64_t thinnest_tiled = 12;

template <class To>
struct Convert {
  static constexpr int cost = 1;

  template <class From>
  __device__ static To of(From x) {
    return kernel::convert<To>(x);
  }
};

template <class To, class From>
MapKernels conversion_kernels() {
  if constexpr (std::same_as<To, From>) {
    return kernels_of<Convert<Bits<To>>, Bits<To>, Bits<To>>();
  } else {
    return kernels_of<Convert<To>, To, Computed<From>>();
  }
}

template <class To>
MapKernels conversion_kernels_from(DType from) {
  return detail::with_element_type(from, []<class From>(From) { return conversion_kernels<To, From>(); });
}

// Matrices whose rows are consecutive in the output, and whose columns are in the input.
struct Transposition {
  Walk matrices;
  Divisor tiles_across, tiles_down;
  std::uint32_t rows, columns;
  std::int64_t to_row_stride, from_column_stride;  // in elements
};

// A block transposes one tile in shared memory, so that both its reads and its writes are coalesced.
template <class T>
__global__ void __launch_bounds__(block_size) transpose_tiles(const __grid_constant__ Transposition plan) {
  __shared__ T tile[tile_side][tile_side + 1];  // the padding avoids bank conflicts
  std::uint32_t matrix = blockIdx.x;
  const std::uint32_t left = plan.tiles_across.take_from(matrix) * tile_side;
  const std::uint32_t top = plan.tiles_down.take_from(matrix) * tile_side;
  const auto places = plan.matrices.locate<2>(matrix);
  T* to = reinterpret_cast<T*>(places[0]) + top * plan.to_row_stride + left;
  const T* from = reinterpret_cast<const T*>(places[1]) + left * plan.from_column_stride + top;
  const std::uint32_t rows = plan.rows - top, columns = plan.columns - left;
  const std::uint32_t lane = threadIdx.x % tile_side, warp = threadIdx.x / tile_side;

  for (std::uint32_t step = 0; step < tile_side; step += rows_at_once) {
    const std::uint32_t column = step + warp;
    if (lane < rows && column < columns) tile[column][lane] = from[column * plan.from_column_stride + lane];
  }
  __syncthreads();
  for (std::uint32_t step = 0; step < tile_side; step += rows_at_once) {
    const std::uint32_t row = step + warp;
    if (row < rows && lane < columns) to[row * plan.to_row_stride + lane] = tile[lane][row];
  }
}

// The axis along which the input is consecutive, or 0 if tiles would not help.
std::size_t transposed_axis(const Box& box) {
  const std::int64_t item = box.item_sizes[0];
  const Box::Axis& inner = box.axes[0];
  if (inner.length < thinnest_tiled || inner.strides[0] != item || std::abs(inner.strides[1]) <= item) return 0;
  for (std::size_t axis = 1; axis < box.rank; ++axis) {
    if (box.axes[axis].strides[1] == item && box.axes[axis].length >= thinnest_tiled) return axis;
  }
  return 0;
}

void transpose(const Box& box, std::size_t row_axis) {
  Box matrices{box.data, box.item_sizes};
  for (std::size_t axis = 1; axis < box.rank; ++axis) {
    if (axis != row_axis) matrices.enclose(box.axes[axis]);
  }
  const std::int64_t item = box.item_sizes[0];
  const Box::Axis &rows = box.axes[row_axis], &columns = box.axes[0];
  const std::int64_t across = (columns.length + tile_side - 1) / tile_side;
  const std::int64_t down = (rows.length + tile_side - 1) / tile_side;
  const Transposition plan{.matrices = Walk(matrices, 1),
                           .tiles_across = Divisor(across),
                           .tiles_down = Divisor(down),
                           .rows = static_cast<std::uint32_t>(rows.length),
                           .columns = static_cast<std::uint32_t>(columns.length),
                           .to_row_stride = rows.strides[0] / item,
                           .from_column_stride = columns.strides[1] / item};
  void (*tiles)(Transposition) = transpose_tiles<std::uint8_t>;
  if (item == 4) tiles = transpose_tiles<std::int32_t>;
  if (item == 8) tiles = transpose_tiles<std::int64_t>;
  launch(tiles, static_cast<unsigned>(matrices.size() * down * across), block_size, plan);
}

}  // namespace

void copy(const kernel::Loop& loop) {
  const Box box = box_of(loop);
  const DType to = loop.operands[0].dtype, from = loop.operands[1].dtype;
  if (const std::size_t axis = to == from ? transposed_axis(box) : 0; axis != 0) {
    return for_each_part(box, max_walk_size, [&](const Box& part) { transpose(part, axis); });
  }
  launch_map(detail::with_element_type(to, [&]<class To>(To) { return conversion_kernels_from<To>(from); }), box);
}

}  // namespace tapegrad::cuda

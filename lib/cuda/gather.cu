#include "cuda/drivers.hpp"
#include "cuda/elements.hpp"
#include "cuda/grid.cuh"
#include "cuda/walk.hpp"
#include "device/gather.hpp"

namespace tapegrad::cuda {
namespace {

// The walk's operands are the values, the table at position 0, and the positions.
template <class T, int Width>
__global__ void __launch_bounds__(block_size) gather_items(const __grid_constant__ Walk walk, std::int64_t row_bytes) {
  const std::uint32_t item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item >= walk.size()) return;
  const auto places = walk.locate<3>(item);
  const std::int64_t position = *reinterpret_cast<const std::int64_t*>(places[2]);
  *reinterpret_cast<Pack<T, Width>*>(places[0]) =
      *reinterpret_cast<const Pack<T, Width>*>(places[1] + position * row_bytes);
}

std::byte* bytes_of(const void* data) { return static_cast<std::byte*>(const_cast<void*>(data)); }

template <class T>
void gather_elements(const kernel::GatherTask& task) {
  const kernel::Picking& picking = task.picking;
  constexpr std::int64_t item = sizeof(T), position = sizeof(std::int64_t);
  const std::int64_t row = picking.inner * item;
  const std::int64_t position_row = picking.per_element ? picking.inner * position : position;
  Box box{{bytes_of(task.values), bytes_of(task.table), bytes_of(task.positions)}, {item, item, position}};
  box.enclose({picking.inner, {item, item, picking.per_element ? position : 0}});
  box.enclose({picking.count, {row, 0, position_row}});
  box.enclose({picking.outer,
               {picking.count * row, picking.length * row, picking.per_element ? picking.count * position_row : 0}});

  const bool rows_are_packs = !picking.per_element && picking.inner % pack_size == 0;
  for_each_part(box, max_walk_size, [&](const Box& part) {
    const bool packed = rows_are_packs && part.has_packs();
    const Walk walk(part, packed ? pack_size : 1);
    void (*items)(Walk, std::int64_t) = gather_items<T, 1>;
    if (packed) items = gather_items<T, pack_size>;
    launch(items, (walk.size() + block_size - 1) / block_size, block_size, walk, row);
  });
}

}  // namespace

void gather(const kernel::GatherTask& task) {
  detail::with_element_type(task.dtype, [&]<class T>(T) { gather_elements<Bits<T>>(task); });
}

}  // namespace tapegrad::cuda

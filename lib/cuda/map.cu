#include "cuda/map.cuh"

#include "cuda/drivers.hpp"

namespace tapegrad::cuda {
namespace {

// From this length on, vector loads (packs) are worth a second launch for the few elements that they leave over.
constexpr std::int64_t long_row = 1 << 20;

void launch_items(void (*items)(Walk), const Walk& walk) {
  launch(items, (walk.size() + block_size - 1) / block_size, block_size, walk);
}

void launch_part(const MapKernels& kernels, const Box& box) {
  if (kernels.packed) {
    if (box.has_packs()) return launch_items(kernels.packed, Walk(box, pack_size));
    if (const std::int64_t length = box.axes[0].length; length >= long_row) {
      const std::int64_t whole = length - length % pack_size;
      if (const Box most = box.part(0, 0, whole); most.has_packs()) {
        launch_items(kernels.packed, Walk(most, pack_size));
        return launch_items(kernels.single, Walk(box.part(0, whole, length), 1));
      }
    }
  }
  launch_items(kernels.single, Walk(box, 1));
}

}  // namespace

void launch_map(const MapKernels& kernels, const Box& box) {
  for_each_part(box, max_walk_size, [&](const Box& part) { launch_part(kernels, part); });
}

void map(const kernel::Function& function, const kernel::Loop& loop) {
  // In the order of kernel::Family.
  static constexpr std::array families{&arithmetic_kernels,   &comparison_kernels, &math_kernels,
                                       &trigonometry_kernels, &special_kernels,    &rounding_kernels,
                                       &bitwise_kernels,      &activation_kernels};
  static_assert(families.size() == static_cast<std::size_t>(kernel::Family::count));
  const DType dtype = loop.operands[loop.operand_count - 1].dtype;
  launch_map(families[function.index / kernel::family_capacity](function, dtype), box_of(loop));
}

}  // namespace tapegrad::cuda

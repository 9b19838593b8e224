// The kernel that applies a formula to strided operands, and its instances for a family of functors.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "cuda/elements.hpp"
#include "cuda/grid.cuh"
#include "cuda/walk.hpp"
#include "device/formulas/functor.hpp"

namespace tapegrad::cuda {

/// A formula's kernels for single elements and, unless that is null, for packs.
struct MapKernels {
  void (*single)(Walk) = nullptr;
  void (*packed)(Walk) = nullptr;
};

/// Queues whichever of the kernels suits the layout.
void launch_map(const MapKernels& kernels, const Box& box);

MapKernels arithmetic_kernels(const kernel::Function& function, DType dtype);
MapKernels comparison_kernels(const kernel::Function& function, DType dtype);
MapKernels math_kernels(const kernel::Function& function, DType dtype);
MapKernels trigonometry_kernels(const kernel::Function& function, DType dtype);
MapKernels special_kernels(const kernel::Function& function, DType dtype);
MapKernels rounding_kernels(const kernel::Function& function, DType dtype);
MapKernels bitwise_kernels(const kernel::Function& function, DType dtype);
MapKernels activation_kernels(const kernel::Function& function, DType dtype);

template <class T, int Width>
__device__ Pack<T, Width> load_item(const std::byte* place, [[maybe_unused]] bool repeats) {
  if constexpr (Width > 1) {
    if (repeats) {
      Pack<T, Width> spread;
      for (T& element : spread.elements) element = *reinterpret_cast<const T*>(place);
      return spread;
    }
  }
  return *reinterpret_cast<const Pack<T, Width>*>(place);
}

template <class F, class Out, int Width, class... In>
__device__ void store_item(std::byte* place, const Pack<In, Width>&... inputs) {
  Pack<Out, Width> result;
#pragma unroll
  for (int i = 0; i < Width; ++i) result.elements[i] = static_cast<Out>(F::of(inputs.elements[i]...));
  *reinterpret_cast<Pack<Out, Width>*>(place) = result;
}

template <class F, int Width, class Out, class... In, std::size_t... I>
__device__ void map_item(const Walk& walk, std::uint32_t item, std::index_sequence<I...> /*inputs*/) {
  const auto places = walk.locate<1 + sizeof...(In)>(item);
  store_item<F, Out>(places[0], load_item<In, Width>(places[1 + I], walk.repeats(1 + I))...);
}

/// Each thread reads one item and then writes it, so the output may be an input.
template <class F, int Width, class Out, class... In>
__global__ void __launch_bounds__(block_size) map_items(const __grid_constant__ Walk walk) {
  const std::uint32_t item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item < walk.size()) map_item<F, Width, Out, In...>(walk, item, std::index_sequence_for<In...>());
}

template <class F, class Out, class... In>
MapKernels kernels_of() {
  // Wide loads gain nothing for a formula that is slower than memory.
  if constexpr (F::cost <= 2 || (F::cost <= 6 && std::same_as<Out, float>)) {
    return {map_items<F, 1, Out, In...>, map_items<F, pack_size, Out, In...>};
  } else {
    return {map_items<F, 1, Out, In...>, nullptr};
  }
}

template <class F, class T>
MapKernels functor_kernels() {
  using In = Computed<T>;
  using Out = std::conditional_t<F::form == kernel::Form::predicate, std::uint8_t, In>;
  if constexpr (!kernel::takes(F::domain, dtype_of<T>)) {
    return {};
  } else if constexpr (F::form == kernel::Form::selection) {
    return kernels_of<F, Bits<T>, std::uint8_t, Bits<T>, Bits<T>>();
  } else if constexpr (F::arity == 1) {
    return kernels_of<F, Out, In>();
  } else if constexpr (F::arity == 2) {
    return kernels_of<F, Out, In, In>();
  } else {
    return kernels_of<F, Out, In, In, In>();
  }
}

template <class F>
MapKernels functor_kernels_for(DType dtype) {
  return detail::with_element_type(dtype, []<class T>(T) { return functor_kernels<F, T>(); });
}

/// The kernels of the member of a family that `function` describes.
template <kernel::Family Id, class... Members>
MapKernels member_kernels(kernel::FunctorList<Id, Members...> /*family*/, const kernel::Function& function,
                          DType dtype) {
  static constexpr std::array members{&functor_kernels_for<Members>...};
  return members[function.index % kernel::family_capacity](dtype);
}

}  // namespace tapegrad::cuda

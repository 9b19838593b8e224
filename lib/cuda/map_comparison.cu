#include "cuda/map.cuh"
#include "device/formulas/comparison.hpp"

namespace tapegrad::cuda {

MapKernels comparison_kernels(const kernel::Function& function, DType dtype) {
  return member_kernels(kernel::comparison::List(), function, dtype);
}

}  // namespace tapegrad::cuda

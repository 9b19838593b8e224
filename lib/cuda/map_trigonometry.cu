#include "cuda/map.cuh"
#include "device/formulas/trigonometry.hpp"

namespace tapegrad::cuda {

MapKernels trigonometry_kernels(const kernel::Function& function, DType dtype) {
  return member_kernels(kernel::trigonometry::List(), function, dtype);
}

}  // namespace tapegrad::cuda

#include "cuda/map.cuh"
#include "device/formulas/special.hpp"

namespace tapegrad::cuda {

MapKernels special_kernels(const kernel::Function& function, DType dtype) {
  return member_kernels(kernel::special::List(), function, dtype);
}

}  // namespace tapegrad::cuda

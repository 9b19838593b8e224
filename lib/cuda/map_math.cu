#include "cuda/map.cuh"
#include "device/formulas/math.hpp"

namespace tapegrad::cuda {

MapKernels math_kernels(const kernel::Function& function, DType dtype) {
  return member_kernels(kernel::math::List(), function, dtype);
}

}  // namespace tapegrad::cuda

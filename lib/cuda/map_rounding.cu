#include "cuda/map.cuh"
#include "device/formulas/rounding.hpp"

namespace tapegrad::cuda {

MapKernels rounding_kernels(const kernel::Function& function, DType dtype) {
  return member_kernels(kernel::rounding::List(), function, dtype);
}

}  // namespace tapegrad::cuda

#pragma nv_diag_suppress unsigned_compare_with_zero  // the formulas serve signed types too

#include "cuda/map.cuh"
#include "device/formulas/bitwise.hpp"

namespace tapegrad::cuda {

MapKernels bitwise_kernels(const kernel::Function& function, DType dtype) {
  return member_kernels(kernel::bitwise::List(), function, dtype);
}

}  // namespace tapegrad::cuda

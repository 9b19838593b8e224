#include "cuda/map.cuh"
#include "device/formulas/activation.hpp"

namespace tapegrad::cuda {

MapKernels activation_kernels(const kernel::Function& function, DType dtype) {
  return member_kernels(kernel::activation::List(), function, dtype);
}

}  // namespace tapegrad::cuda

#include "kernel/convolution.hpp"

#include "core/block.hpp"
#include "kernel/backend.hpp"
#include "kernel/copy.hpp"

namespace tapegrad::kernel {
namespace {

Shape result_shape(ConvolutionPass pass, const Convolution& sizes) {
  if (pass == ConvolutionPass::forward) return sizes.windows.output_shape(sizes.out);
  if (pass == ConvolutionPass::by_input) return sizes.windows.input_shape(sizes.in);
  Shape shape;
  for (int axis = 0; axis < sizes.windows.rank; ++axis) shape.push_back(sizes.windows.spatial(axis).size);
  shape.push_back(sizes.in / sizes.groups);
  shape.push_back(sizes.out);
  return shape;
}

}  // namespace

Tensor convolve(std::string_view op, ConvolutionPass pass, const Convolution& sizes, const Tensor& first,
                const Tensor& second) {
  const Shape shape = result_shape(pass, sizes);
  if (first.size() == 0 || second.size() == 0) return filled(op, shape, 0, first.dtype(), first.device());
  Tensor result = allocate(op, shape, first);
  if (result.size() == 0) return result;
  const Tensor a = contiguous(op, first);
  const Tensor b = contiguous(op, second);
  backend_of(a.device())
      .convolution({pass, a.dtype(), sizes, detail::data_of(a), detail::data_of(b), detail::data_of(result)});
  return result;
}

}  // namespace tapegrad::kernel

// The gradient ops that have no public op of their own are derivatives of their forward handlers.
#pragma once

#include <tapegrad/autodiff/transforms.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/view.hpp>

namespace tapegrad::importer::tensorflow {

/// `cotangent` times the Jacobian of `function` at `x`.
Tensor pull_back(const auto& function, const Tensor& x, const Tensor& cotangent) {
  return vjp([&](const Tensor& at) -> Tensor { return function(at); }, x, cotangent).derivative;
}

/// The transpose of a linear `function` of tensors of `shape`, applied to `cotangent`.
Tensor transposed(const auto& function, const Shape& shape, const Tensor& cotangent) {
  return pull_back(function, broadcast_to(zeros({}, cotangent.dtype()), shape), cotangent);
}

}  // namespace tapegrad::importer::tensorflow

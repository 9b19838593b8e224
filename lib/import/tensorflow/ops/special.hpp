// The gamma distribution at each element, which its samples need for their derivatives.
#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::importer::tensorflow {

/// The share of the distribution of shape `a` that lies below `x`.
Tensor gamma_below(const Tensor& a, const Tensor& x);
Tensor gamma_density(const Tensor& a, const Tensor& x);

}  // namespace tapegrad::importer::tensorflow

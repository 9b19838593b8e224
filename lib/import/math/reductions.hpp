// Reductions as model files define them, for integers and for no elements too.
#pragma once

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

#include "import/graph/element_type.hpp"

namespace tapegrad::importer {

/// Of integers, these are rounded toward zero, and are int64.
Tensor average(const Tensor& x, const Axes& axes, KeepDims keep);
Tensor euclidean_norm(const Tensor& x, const Axes& axes, KeepDims keep);

/// Of no elements, these give the value that any element of `type` would beat.
Tensor greatest(const Tensor& x, const Axes& axes, KeepDims keep, ElementType type);
Tensor least(const Tensor& x, const Axes& axes, KeepDims keep, ElementType type);

}  // namespace tapegrad::importer

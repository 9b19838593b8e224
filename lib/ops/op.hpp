// What every file of ops needs: the kinds of op, the checks, and the ops that most derivatives are written in.
#pragma once

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/op_kinds.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/block.hpp"
#include "core/checks.hpp"
#include "core/exporting.hpp"
#include "ops/axis_rules.hpp"
#include "ops/batch_rules.hpp"
#include "ops/builtin.hpp"
#include "ops/families.hpp"

namespace tapegrad::detail {

/// Sums `x` over the axes along which `shape` was broadcast to give its own.
Tensor sum_to_shape(const Tensor& x, const Shape& shape);

/// `reshape`, but `x` itself, and nothing recorded, if it has that shape already.
inline Tensor with_shape(Tensor x, const Shape& shape) { return x.shape() == shape ? std::move(x) : reshape(x, shape); }

/// Whether any element of `condition` is true, in any example of a batch.
inline bool holds_anywhere(const Tensor& condition) { return any(whole_batch(condition)).item<bool>(); }

}  // namespace tapegrad::detail

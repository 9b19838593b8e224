#include "import/math/reductions.hpp"

#include <cmath>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/norm.hpp>
#include <tapegrad/ops/reduction.hpp>

#include "import/math/integer_types.hpp"

namespace tapegrad::importer {
namespace {

Tensor of_no_elements(const Tensor& x, const Axes& axes, KeepDims keep, double infinity, Scalar limit) {
  const Tensor nothing = sum(x, axes, keep);
  return is_floating(x.dtype()) ? nothing + infinity : full_like(cast(nothing, x.dtype()), limit);
}

}  // namespace

Tensor average(const Tensor& x, const Axes& axes, KeepDims keep) {
  if (is_floating(x.dtype())) return mean(x, axes, keep);
  const Tensor totals = sum(x, axes, keep);
  return x.size() == 0 ? totals : truncated_quotient(totals, full_like(totals, x.size() / totals.size()));
}

Tensor euclidean_norm(const Tensor& x, const Axes& axes, KeepDims keep) {
  if (is_floating(x.dtype())) return norm(x, {.axes = axes, .keepdims = keep});
  return unchecked_cast(sqrt(cast(sum(square(x), axes, keep), float64)), int64);
}

Tensor greatest(const Tensor& x, const Axes& axes, KeepDims keep, ElementType type) {
  if (x.dtype() == boolean) return any(x, axes, keep);
  return x.size() > 0 ? max(x, axes, keep) : of_no_elements(x, axes, keep, -HUGE_VAL, limits_of(type).first);
}

Tensor least(const Tensor& x, const Axes& axes, KeepDims keep, ElementType type) {
  if (x.dtype() == boolean) return all(x, axes, keep);
  return x.size() > 0 ? min(x, axes, keep) : of_no_elements(x, axes, keep, HUGE_VAL, limits_of(type).second);
}

}  // namespace tapegrad::importer

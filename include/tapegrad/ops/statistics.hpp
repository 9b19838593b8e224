// Statistics of a floating tensor over some axes, or over all by default.
#pragma once

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

struct VarianceOptions {
  /// The divisor is the count less this: 0 for a population, 1 for a sample. Unless it is positive, the result is NaN.
  double correction = 0;
};

/// The variance. That of equal values is exactly 0.
TAPEGRAD_API Tensor var(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false),
                        VarianceOptions options = {});
inline Tensor var(const Tensor& x, const Axes& axes, VarianceOptions options) {
  return var(x, axes, KeepDims(false), options);
}
inline Tensor var(const Tensor& x, KeepDims keep, VarianceOptions options = {}) {
  return var(x, Axes::all(), keep, options);
}
template <class = void>  // so that plain braces, as in var(x, {1}), are axes
Tensor var(const Tensor& x, VarianceOptions options) {
  return var(x, Axes::all(), options);
}

/// The standard deviation. That of equal values is exactly 0, and so is its gradient there.
TAPEGRAD_API Tensor stddev(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false),
                           VarianceOptions options = {});
inline Tensor stddev(const Tensor& x, const Axes& axes, VarianceOptions options) {
  return stddev(x, axes, KeepDims(false), options);
}
inline Tensor stddev(const Tensor& x, KeepDims keep, VarianceOptions options = {}) {
  return stddev(x, Axes::all(), keep, options);
}
template <class = void>  // so that plain braces, as in stddev(x, {1}), are axes
Tensor stddev(const Tensor& x, VarianceOptions options) {
  return stddev(x, Axes::all(), options);
}

/// `log(sum(exp(x)))`, without overflow. That of no elements is minus infinity.
TAPEGRAD_API Tensor logsumexp(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false));
inline Tensor logsumexp(const Tensor& x, KeepDims keep) { return logsumexp(x, Axes::all(), keep); }

}  // namespace tapegrad

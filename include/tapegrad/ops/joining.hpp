// Ops that join tensors and take them apart.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>
#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad {

/// Joins `parts` along `axis`. They must agree in dtype and in every other dimension.
TAPEGRAD_API Tensor concatenate(const std::vector<Tensor>& parts, Axis axis = 0);
template <std::same_as<Variable> Part>
Tensor concatenate(const std::vector<Part>& parts, Axis axis = 0) {
  return concatenate(std::vector<Tensor>(parts.begin(), parts.end()), axis);
}

/// Joins `parts`, which must agree in dtype and shape, along a new axis.
TAPEGRAD_API Tensor stack(const std::vector<Tensor>& parts, Axis axis = 0);
template <std::same_as<Variable> Part>
Tensor stack(const std::vector<Part>& parts, Axis axis = 0) {
  return stack(std::vector<Tensor>(parts.begin(), parts.end()), axis);
}

/// A view of `x` at each index along `axis`, without that axis.
TAPEGRAD_API std::vector<Tensor> unstack(const Tensor& x, Axis axis = 0);

/// Views of `count` equal parts of `x` along `axis`.
TAPEGRAD_API std::vector<Tensor> split(const Tensor& x, std::int64_t count, Axis axis = 0);
// A list means places to cut in NumPy and sizes in TensorFlow, so it is refused. See `split_with_sizes`.
void split(const Tensor& x, std::initializer_list<std::int64_t> list, Axis axis = 0) = delete;

/// Views of parts of `x` with these `sizes` along `axis`. One size may be -1, and is then what the others leave.
TAPEGRAD_API std::vector<Tensor> split_with_sizes(const Tensor& x, const std::vector<std::int64_t>& sizes,
                                                  Axis axis = 0);

}  // namespace tapegrad

// Sums of products of tensors whose axes are labelled, as matrix products.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// A label for each axis. Labels are below `label_count`.
using Labels = std::vector<int>;
inline constexpr int label_count = 64;

struct Term {
  Tensor value;
  Labels labels;
};

/// The product of `terms`, summed over every label that `output` lacks. Axes with one label have one length, or length
/// 1 if they are in different terms. Errors name `op`.
Tensor contract(std::string_view op, std::vector<Term> terms, const Labels& output);

}  // namespace tapegrad::detail

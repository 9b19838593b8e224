// Losses of logits against targets. They never broadcast, and give one value for each example.
#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// `-sum(target * log_softmax(logits), -1)` for `logits` and `target` of one shape `[..., classes]`. The target need
/// not sum to 1, and where it is 0 a logit of -inf costs nothing.
TAPEGRAD_API Tensor softmax_cross_entropy(const Tensor& logits, const Tensor& target);

/// The same for `logits[..., classes]` and integer `labels[...]`, each of which names a class in [0, classes).
TAPEGRAD_API Tensor sparse_softmax_cross_entropy(const Tensor& logits, const Tensor& labels);

/// `-target * log(sigmoid(logits)) - (1 - target) * log(sigmoid(-logits))`, without overflow. Each logit is an example
/// of its own, so the result has the shape of both arguments.
TAPEGRAD_API Tensor sigmoid_cross_entropy(const Tensor& logits, const Tensor& target);

}  // namespace tapegrad

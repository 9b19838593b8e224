#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/losses.hpp>
#include <tapegrad/ops/softmax.hpp>

#include "kernel/copy.hpp"
#include "kernel/rows.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using kernel::RowFunction;

// The rules of a loss over the last axis, from its `partial` by each input. `Chain` is that by the logits, fused.
template <class Op, RowFunction Loss, RowFunction Chain>
struct ClassLoss : General<Op, Keeps::inputs> {
  static Tensor compute(const Tensor& logits, const Tensor& target) {
    return kernel::reduce_rows(Op::name, Loss, {&logits, &target});
  }

  static Tensor gradient(const OpCall& call, const Tensor& dy, std::size_t input) {
    const Tensor& logits = call.input(0);
    const Tensor& target = call.input(1);
    if (input == 0 && !is_recording()) return kernel::map_rows(Op::name, {Chain}, {&logits, &target, &dy});
    const Tensor beside_classes = reshape(dy, detail::with_axis(dy.shape(), dy.rank(), 1));
    return absorbing_multiply(beside_classes, Op::partial(input, logits, target));
  }

  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) {
    Tensor terms;
    for (std::size_t input = 0; input < tangents.size(); ++input) {
      if (!call.wants(input)) continue;
      detail::accumulate(terms, absorbing_multiply(tangents[input], Op::partial(input, call.input(0), call.input(1))));
    }
    return sum(terms, -1);
  }
};

struct SoftmaxCrossEntropy
    : ClassLoss<SoftmaxCrossEntropy, RowFunction::softmax_cross_entropy, RowFunction::softmax_cross_entropy_chain> {
  static constexpr std::string_view name = "softmax_cross_entropy";

  static Tensor partial(std::size_t input, const Tensor& logits, const Tensor& target) {
    if (input == 1) return -log_softmax(logits);
    return absorbing_multiply(sum(target, -1, keepdims), softmax(logits)) - target;
  }
};

struct SparseSoftmaxCrossEntropy : ClassLoss<SparseSoftmaxCrossEntropy, RowFunction::sparse_softmax_cross_entropy,
                                             RowFunction::sparse_softmax_cross_entropy_chain> {
  static constexpr std::string_view name = "sparse_softmax_cross_entropy";

  static Tensor partial(std::size_t /*input*/, const Tensor& logits, const Tensor& labels) {
    return softmax(logits) - one_hot(labels, logits.shape()[-1], logits.dtype());
  }
};

struct SigmoidCrossEntropy : Elementwise<SigmoidCrossEntropy, Keeps::inputs, Keeps::first> {
  static constexpr std::string_view name = "sigmoid_cross_entropy";

  static Tensor compute(const Tensor& x, const Tensor& target) {
    return kernel::map_unit_rows(name, RowFunction::sigmoid_cross_entropy, {&x, &target});
  }

  // This is sigmoid(x) - target, but keeps its digits where both are near 1.
  static Tensor partial(By<0>, const Tensor& x, const Tensor& target) {
    return (1 - target) * sigmoid(x) - target * sigmoid(-x);
  }
  static Tensor partial(By<1>, const Tensor& x) { return -x; }
  static Tensor fused(const Tensor& incoming, By<0>, const Tensor& x, const Tensor& target) {
    const Tensor each = incoming.shape() == x.shape() ? incoming : broadcast_to(incoming, x.shape());
    return kernel::map_unit_rows(name, RowFunction::sigmoid_cross_entropy_chain, {&x, &target, &each});
  }
};

void check_target(std::string_view op, const Tensor& logits, const Tensor& target, std::string_view advice) {
  detail::check_floating(op, logits);
  detail::check_defined(op, target);
  if (logits.shape() != target.shape()) {
    fail<ShapeError>(op, "the logits and the target must have one shape, not ", logits, " and ", target, ". ", advice);
  }
  detail::check_same_dtype(op, logits, target);
}

// The labels in int64, once each is known to name a class.
Tensor checked_labels(std::string_view op, const Tensor& logits, const Tensor& labels) {
  detail::check_defined(op, labels);
  if (!is_integer(labels.dtype())) {
    fail<DTypeError>(op, "the labels must be integers, not ", labels,
                     ". Use cast(labels, int64), or softmax_cross_entropy for probabilities.");
  }
  const Shape examples = detail::without_axis(logits.shape(), logits.rank() - 1);
  if (labels.shape() != examples) {
    fail<ShapeError>(op, "the logits ", logits, " need labels of shape ", examples, ", not ", labels,
                     ". Reshape them, or use softmax_cross_entropy for one-hot labels.");
  }
  Tensor wide = kernel::contiguous(op, labels, int64);
  const Tensor on_host = kernel::on_device(op, wide, Device::cpu());
  const std::int64_t classes = logits.shape()[-1];
  for (const std::int64_t label : std::span(detail::data_of<std::int64_t>(on_host), std::size_t(labels.size()))) {
    if (label >= 0 && label < classes) continue;
    fail<IndexError>(op, "label ", label, " is out of range for the ", classes, " classes of the logits ", logits,
                     ". Classes count from 0; to ignore an example, give it any class and mask its loss.");
  }
  return wide;
}

}  // namespace

Tensor softmax_cross_entropy(const Tensor& logits, const Tensor& target) {
  constexpr std::string_view op = SoftmaxCrossEntropy::name;
  detail::check_rank_at_least(op, logits, 1);
  check_target(op, logits, target, "For class numbers, use sparse_softmax_cross_entropy.");
  return run_op(SoftmaxCrossEntropy{}, logits, target);
}

Tensor sparse_softmax_cross_entropy(const Tensor& logits, const Tensor& labels) {
  constexpr std::string_view op = SparseSoftmaxCrossEntropy::name;
  detail::check_floating(op, logits);
  detail::check_rank_at_least(op, logits, 1);
  return run_op(SparseSoftmaxCrossEntropy{}, logits, checked_labels(op, logits, labels));
}

Tensor sigmoid_cross_entropy(const Tensor& logits, const Tensor& target) {
  check_target(SigmoidCrossEntropy::name, logits, target, "A loss never broadcasts: reshape one of them.");
  return run_op(SigmoidCrossEntropy{}, logits, target);
}

detail::OpList detail::losses_ops() {
  return list_ops<SoftmaxCrossEntropy, SparseSoftmaxCrossEntropy, SigmoidCrossEntropy>();
}

}  // namespace tapegrad

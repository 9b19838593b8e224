// Softmax and its kin, normalization, and losses.
#include <algorithm>
#include <optional>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/norm.hpp>
#include <tapegrad/ops/normalization.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/softmax.hpp>
#include <tapegrad/ops/statistics.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/math/local_response.hpp"
#include "import/onnx/op_table.hpp"
#include "import/onnx/ops/conversion.hpp"
#include "import/passes/float64.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

// `x` with the axes from `first` on as one.
Tensor flattened_from(const Tensor& x, int first) {
  Shape shape(x.shape().begin(), x.shape().begin() + first);
  shape.push_back(detail::size_between(x.shape(), first, x.rank()));
  return reshape(x, shape);
}

Tensor hardmax(const Tensor& x, Axis axis) {
  return x.size() == 0 ? x : put_along_axis(zeros_like(x), argmax(x, axis, keepdims), 1, axis);
}

// Before opset 13, all the axes from `axis` on count as one.
Kernel bind_along_axis(const Node& node, Tensor (*function)(const Tensor&, Axis)) {
  const bool flattens = opset_of(node) < 13;
  return [function, flattens, op = node.op, axis = node.integer("axis", flattens ? 1 : -1)](Inputs in) {
    const Tensor& x = in[0];
    const int first = detail::checked_axis(op, x, axis);
    if (!flattens || first == x.rank() - 1) return function(x, first);
    return reshape(function(flattened_from(x, first), first), x.shape());
  };
}

class BatchNormalization {
 public:
  explicit BatchNormalization(const Node& node)
      : options_{.axis = 1, .epsilon = node.real("epsilon", 1e-5)},
        momentum_(node.real("momentum", 0.9)),
        spatial_(node.integer("spatial", 1) != 0),
        has_statistics_(output_count(node) > 1),
        training_(opset_of(node) >= 14 ? node.integer("training_mode", 0) != 0
                                       : node.integer("is_test", has_statistics_ ? 0 : 1) == 0) {}

  Results operator()(Inputs in) const {
    const Tensor& given = in[0];
    detail::check_rank_at_least("BatchNormalization", given, 1);
    // A vector is a batch with one channel, and without `spatial` each element of an example is a channel.
    const bool flattens = !spatial_ || given.rank() == 1;
    const Tensor x = flattens ? flattened_from(given, 1) : given;
    const auto row = [&](std::size_t i) { return in_dtype(flattens ? reshape(in[i], {-1}) : in[i], x.dtype()); };
    const BatchNormTrainingResult batch =
        training_ ? batch_norm_training(x, row(1), row(2), options_)
                  : BatchNormTrainingResult{batch_norm(x, row(1), row(2), row(3), row(4), options_), in[3], in[4]};
    const Tensor y = flattens ? reshape(batch.output, given.shape()) : batch.output;
    if (!has_statistics_) return y;

    const Tensor means = in_dtype(reshape(batch.mean, in[3].shape()), in[3].dtype());
    const Tensor variances = in_dtype(reshape(batch.variance, in[4].shape()), in[4].dtype());
    // What onnxruntime saves of the variance is the inverse of the deviation.
    return {y, running(in[3], means), running(in[4], variances), means, rsqrt(variances + options_.epsilon)};
  }

 private:
  Tensor running(const Tensor& old, const Tensor& newest) const { return momentum_ * old + (1 - momentum_) * newest; }

  BatchNormOptions options_;
  double momentum_;
  bool spatial_, has_statistics_, training_;
};

// The dtype of a normalization's statistics. They are never computed in less than that of the data.
DType stash_of(const Node& node) {
  const DType dtype = node.dtype("stash_type", default_floating(node));
  if (!is_floating(dtype)) unsupported(detail::message("with stash_type ", name_of(node.element_type("stash_type"))));
  return dtype;
}

Tensor widened(const Tensor& x, DType stash) { return stash == float64 ? in_dtype(x, stash) : x; }

// Normalizes over the axes from `axis` on. The scale and the bias broadcast, but are fused only if they need not.
class LayerNormalization {
 public:
  explicit LayerNormalization(const Node& node)
      : op_(node.op),
        axis_(node.integer("axis", -1)),
        epsilon_(node.real("epsilon", 1e-5)),
        stash_(stash_of(node)),
        centered_(node.op == "LayerNormalization"),
        has_statistics_(output_count(node) > 1) {}

  Results operator()(Inputs in) const {
    const Tensor x = widened(in[0], stash_);
    const int first = detail::checked_axis(op_, x, axis_);
    Axes axes;
    for (int axis = first; axis < x.rank(); ++axis) axes.push_back(axis);
    const Shape lengths(x.shape().begin() + first, x.shape().end());
    const auto fuses = [&](const Tensor& values) { return values.shape() == lengths && values.dtype() == x.dtype(); };
    const auto normalized = [&](const Operand& scale, const Operand& bias) {
      return centered_ ? layer_norm(x, scale, bias, {.axes = axes, .epsilon = epsilon_})
                       : rms_norm(x, scale, {.axes = axes, .epsilon = epsilon_});
    };

    const bool biased = centered_ && in.has(2);
    Tensor y;
    if (fuses(in[1]) && (!biased || fuses(in[2]))) {
      y = biased ? normalized(in[1], in[2]) : normalized(in[1], 0);
    } else {
      y = in_dtype(normalized(1, 0), in[1].dtype()) * broadcast_to(in[1], x.shape());
      if (biased) y += broadcast_to(in[2], x.shape());
    }
    if (!has_statistics_) return y;
    return {y, in_dtype(mean(x, axes, keepdims), stash_), in_dtype(rsqrt(var(x, axes, keepdims) + epsilon_), stash_)};
  }

 private:
  std::string op_;
  std::int64_t axis_;
  double epsilon_;
  DType stash_;
  bool centered_, has_statistics_;
};

Kernel bind_group_normalization(const Node& node) {
  const GroupNormOptions options{node.integer("num_groups"), 1, node.real("epsilon", 1e-5)};
  if (options.groups < 1) fail<ValueError>(node.op, "num_groups must be 1 or more, not ", options.groups, ".");
  // Before opset 21, the scale and the bias have a number for each group.
  return [options, stash = stash_of(node), by_group = opset_of(node) < 21](Inputs in) {
    detail::check_rank_at_least("GroupNormalization", in[0], 2);
    const std::int64_t run = in[0].shape()[1] / options.groups;
    const auto row = [&](std::size_t i) {
      return widened(by_group && in[i].size() == options.groups ? repeat(in[i], run) : in[i], stash);
    };
    return in_dtype(group_norm(widened(in[0], stash), row(1), row(2), options), in[0].dtype());
  };
}

Kernel bind_local_response(const Node& node) {
  const std::int64_t size = node.integer("size");
  if (size < 1) fail<ValueError>(node.op, "size must be 1 or more, not ", size, ".");
  const double alpha = node.real("alpha", 1e-4) / static_cast<double>(size);
  return [norm = LocalResponse{(size - 1) / 2, size / 2, node.real("bias", 1), alpha, node.real("beta", 0.75)}](
             Inputs in) {
    detail::check_rank_at_least("LRN", in[0], 2);
    return moveaxis(norm(moveaxis(in[0], 1, -1)), -1, 1);
  };
}

// Minus the score of each label, weighted by its class.
class LikelihoodLoss {
 public:
  explicit LikelihoodLoss(const Node& node) : op_(node.op), reduction_(node.text("reduction", "mean")) {
    if (reduction_ != "none" && reduction_ != "sum" && reduction_ != "mean")
      unsupported("with reduction " + reduction_);
    if (node.has("ignore_index")) ignored_ = node.integer("ignore_index");
  }

  /// The labels are input 1, and the weights input 2.
  Tensor operator()(const Tensor& scores, Inputs in) const {
    check(scores, in);
    Tensor labels = cast(in[1], int64), counted, weights;
    if (ignored_) {
      counted = labels != *ignored_;
      labels = where(counted, labels, 0);
    }
    Tensor losses = -squeeze(take_along_axis(scores, expand_dims(labels, 1), 1), 1);
    if (in.has(2)) {
      weights = take(in[2], labels, 0);
      losses *= weights;
    }
    if (ignored_) {
      losses = where(counted, losses, 0);
      weights = weights.defined() ? where(counted, weights, 0) : cast(counted, losses.dtype());
    }
    if (reduction_ == "none") return losses;
    if (reduction_ == "sum") return sum(losses);
    return weights.defined() ? sum(losses) / sum(weights) : mean(losses);
  }

 private:
  void check(const Tensor& scores, Inputs in) const {
    detail::check_rank_at_least(op_, scores, 2);
    detail::check_integer(op_, "the labels", in[1]);
    const Shape examples = detail::without_axis(scores.shape(), 1);
    if (in[1].shape() != examples) {
      fail<ShapeError>(op_, "the scores ", scores, " need labels of shape ", examples, ", not ", in[1], ".");
    }
    if (in.has(2) && in[2].shape() != Shape{scores.shape()[1]}) {
      fail<ShapeError>(op_, "the scores ", scores, " need a weight for each class along axis 1, not ", in[2], ".");
    }
  }

  std::string op_, reduction_;
  std::optional<std::int64_t> ignored_;
};

}  // namespace

Handlers neural_handlers() {
  return {
      {"Softmax",
       [](const Node& node) {
         return bind_along_axis(node, [](const Tensor& x, Axis axis) { return softmax(x, axis); });
       }},
      {"LogSoftmax",
       [](const Node& node) {
         return bind_along_axis(node, [](const Tensor& x, Axis axis) { return log_softmax(x, axis); });
       }},
      {"Hardmax", [](const Node& node) { return bind_along_axis(node, hardmax); }},

      {"BatchNormalization", [](const Node& node) { return BatchNormalization(node); }, {.settings = 0b11000}},
      {"LayerNormalization RMSNormalization", [](const Node& node) { return LayerNormalization(node); }},
      {"GroupNormalization", [](const Node& node) { return bind_group_normalization(node); }},
      {"InstanceNormalization",
       [](const Node& node) {
         return [epsilon = node.real("epsilon", 1e-5)](Inputs in) {
           detail::check_rank_at_least("InstanceNormalization", in[0], 2);
           return group_norm(in[0], in[1], in[2], {std::max<std::int64_t>(in[0].shape()[1], 1), 1, epsilon});
         };
       }},
      {"LpNormalization",
       [](const Node& node) {
         const std::int64_t order = node.integer("p", 2);
         if (order != 1 && order != 2) fail<ValueError>(node.op, "p must be 1 or 2, not ", order, ".");
         const NormOptions options{
             .order = static_cast<double>(order), .axes = node.integer("axis", -1), .keepdims = true};
         return [options](Inputs in) { return divide_no_nan(in[0], norm(in[0], options)); };
       }},
      {"MeanVarianceNormalization",
       [](const Node& node) {
         if (opset_of(node) < 9) unsupported("before opset 9");
         const Axes listed = node.has("axes") ? Axes(node.integers("axes")) : Axes{0, 2, 3};
         return [axes = listed.size() == 0 ? Axes::all() : listed, epsilon = node.real("epsilon", 1e-9)](Inputs in) {
           return (in[0] - mean(in[0], axes, keepdims)) / (stddev(in[0], axes, keepdims) + epsilon);
         };
       }},
      {"LRN", [](const Node& node) { return bind_local_response(node); }},

      {"NegativeLogLikelihoodLoss",
       [](const Node& node) { return [loss = LikelihoodLoss(node)](Inputs in) { return loss(in[0], in); }; },
       {.settings = 0b100}},
      {"SoftmaxCrossEntropyLoss",
       [](const Node& node) {
         return [loss = LikelihoodLoss(node)](Inputs in) -> Results {
           const Tensor scores = log_softmax(in[0], 1);
           return {loss(scores, in), scores};
         };
       },
       {.settings = 0b100}},
  };
}

}  // namespace tapegrad::importer::onnx

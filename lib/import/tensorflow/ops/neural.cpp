// Activations, biases, losses and normalization.
#include <algorithm>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/losses.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/normalization.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/softmax.hpp>

#include "core/checks.hpp"
#include "import/math/local_response.hpp"
#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/pull_back.hpp"
#include "import/tensorflow/ops/windows.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

// Unlike Keras's formula, TensorFlow's kernels take their derivatives at 0 from the linear side.
Tensor exponential_linear(const Tensor& x, Tensor negative_side) { return where(x < 0, std::move(negative_side), x); }

int channel_axis(std::string_view op, const Tensor& x, bool channels_first) {
  detail::check_rank_at_least(op, x, 2);
  return channels_first ? 1 : x.rank() - 1;
}

Tensor add_bias(Inputs in, bool channels_first) {
  const Tensor& bias = in[1];
  const int axis = channel_axis("BiasAdd", in[0], channels_first);
  if (bias.rank() != 1 || bias.size() != in[0].shape()[axis]) {
    fail<ShapeError>("BiasAdd", "needs a bias for each of the ", in[0].shape()[axis], " channels of ", in[0], ", not ",
                     bias, ".");
  }
  if (axis == in[0].rank() - 1) return in.take(0) + bias;
  Shape shape = bias.shape();
  for (int later = axis + 1; later < in[0].rank(); ++later) shape.push_back(1);
  return in.take(0) + reshape(bias, shape);
}

auto local_response(const Node& node) {
  const std::int64_t radius = node.integer("depth_radius", 5);
  const LocalResponse norm{radius, radius, node.real("bias", 1), node.real("alpha", 1), node.real("beta", 0.5)};
  return [norm](const Tensor& x) {
    if (x.rank() != 4) fail<ShapeError>("LRN", "needs x[batch, height, width, channels], not ", x, ".");
    if (norm.before < 0) fail<ValueError>("LRN", "depth_radius must be 0 or more, not ", norm.before, ".");
    return norm(x);
  };
}

// As in TensorFlow, no derivative flows to the statistics that it is given, or from those that it returns.
class FusedBatchNorm {
 public:
  explicit FusedBatchNorm(const Node& node)
      : options_{.axis = has_channels_first(node) ? 1 : -1, .epsilon = node.real("epsilon", 1e-4)},
        training_(node.flag("is_training", true)),
        newest_share_(node.real("exponential_avg_factor", 1)),
        reserves_three_(node.op.ends_with("V3")) {}

  Results operator()(Inputs in) const {
    const BatchNormTrainingResult batch = normalize(in[0], in[1], in[2], in);
    const Tensor means = stop_gradient(batch.mean);
    const Tensor variances = stop_gradient(batch.variance);
    Results results{batch.output, means, variances, means, variances};
    if (training_) {
      const double count = static_cast<double>(in[0].size()) / std::max(static_cast<double>(means.size()), 1.0);
      results[1] = moving_average(in[3], means);
      results[2] = moving_average(in[4], variances * (count / std::max(count - 1, 1.0)));
    }
    if (reserves_three_) results.push_back(zeros({}, means.dtype()));
    return results;
  }

  Results gradients(Inputs in) const {
    const auto output = [&](const Tensor& x, const Tensor& scale, const Tensor& offset) {
      return normalize(x, scale, offset, in).output;
    };
    Results results = vjp(output, {in[1], in[2], zeros_like(in[2])}, in[0]).derivative;
    for (int unused = 0; unused < 2; ++unused) results.push_back(zeros({0}, in[2].dtype()));
    return results;
  }

 private:
  // The op and its gradient both have the given mean and variance as inputs 3 and 4.
  BatchNormTrainingResult normalize(const Tensor& x, const Tensor& scale, const Tensor& offset, Inputs in) const {
    if (training_) return batch_norm_training(x, scale, offset, options_);
    return {batch_norm(x, scale, offset, stop_gradient(in[3]), stop_gradient(in[4]), options_), in[3], in[4]};
  }

  Tensor moving_average(const Tensor& old, const Tensor& newest) const {
    if (newest_share_ == 1) return newest;
    return (1 - newest_share_) * stop_gradient(old) + newest_share_ * newest;
  }

  BatchNormOptions options_;
  bool training_;
  double newest_share_;
  bool reserves_three_;
};

Kernel bind_batch_norm_gradient(const Node& node) {
  return [norm = FusedBatchNorm(node)](Inputs in) { return norm.gradients(in); };
}

}  // namespace

Handlers neural_handlers() {
  return {
      {"Relu", [](Inputs in) { return relu(in.take(0)); }},
      {"Relu6", [](Inputs in) { return is_floating(in[0].dtype()) ? relu6(in[0]) : clip(in[0], 0, 6); }},
      {"LeakyRelu",
       [](const Node& node) {
         return [slope = node.real("alpha", 0.2)](Inputs in) { return leaky_relu(in[0], slope); };
       }},
      {"Elu", [](Inputs in) { return exponential_linear(in[0], expm1(in[0])); }},
      {"Selu",
       [](Inputs in) { return 1.0507009873554805 * exponential_linear(in[0], 1.6732632423543772 * expm1(in[0])); }},
      {"Softplus", [](Inputs in) { return softplus(in.take(0)); }},
      {"Softsign", [](Inputs in) { return softsign(in[0]); }},
      {"Softmax", [](Inputs in) { return softmax(in[0]); }},
      {"LogSoftmax", [](Inputs in) { return log_softmax(in[0]); }},

      {"BiasAdd BiasAddV1",
       [](const Node& node) { return [first = has_channels_first(node)](Inputs in) { return add_bias(in, first); }; }},
      {"BiasAddGrad",
       [](const Node& node) {
         return [first = has_channels_first(node)](Inputs in) {
           const int channels = channel_axis("BiasAddGrad", in[0], first);
           Axes others;
           for (int axis = 0; axis < in[0].rank(); ++axis) {
             if (axis != channels) others.push_back(axis);
           }
           return unchecked_cast(sum(in[0], others), in[0].dtype());
         };
       }},

      {"L2Loss", [](Inputs in) { return sum(square(in.take(0))) / 2; }},
      {"SoftmaxCrossEntropyWithLogits",
       [](Inputs in) -> Results {
         const std::vector<Tensor> both = broadcast_arrays({in[0], in[1]});
         return {softmax_cross_entropy(both[0], both[1]), softmax(both[0]) - both[1]};
       },
       {.outputs = "loss backprop"}},
      {"SparseSoftmaxCrossEntropyWithLogits",
       [](Inputs in) -> Results {
         const Tensor& logits = in[0];
         return {sparse_softmax_cross_entropy(logits, in[1]),
                 softmax(logits) - one_hot(in[1], logits.shape()[-1], logits.dtype())};
       },
       {.outputs = "loss backprop"}},

      {"LRN", [](const Node& node) { return [norm = local_response(node)](Inputs in) { return norm(in[0]); }; }},
      {"LRNGrad",
       [](const Node& node) {
         return [norm = local_response(node)](Inputs in) { return pull_back(norm, in[1], in[0]); };
       }},
      {"BatchNormWithGlobalNormalization",
       [](const Node& node) {
         return [epsilon = node.real("variance_epsilon"), scales = node.flag("scale_after_normalization")](Inputs in) {
           return batch_norm(in[0], scales ? in[4] : ones_like(in[3]), in[3], in[1], in[2], {.epsilon = epsilon});
         };
       }},
      {"FusedBatchNorm FusedBatchNormV2",
       [](const Node& node) { return FusedBatchNorm(node); },
       {.outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2"}},
      {"FusedBatchNormV3",
       [](const Node& node) { return FusedBatchNorm(node); },
       {.outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"}},
      {"FusedBatchNormGrad FusedBatchNormGradV2",
       [](const Node& node) { return bind_batch_norm_gradient(node); },
       {.outputs = "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4"}},
      {"FusedBatchNormGradV3",
       [](const Node& node) { return bind_batch_norm_gradient(node); },
       {.outputs = "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5"}},
  };
}

}  // namespace tapegrad::importer::tensorflow

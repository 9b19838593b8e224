// Softmax, normalization, attention and losses.
#include <cfloat>
#include <cmath>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/attention.hpp>
#include <tapegrad/ops/cumulative.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/softmax.hpp>
#include <tapegrad/ops/sorting.hpp>

#include "device/attention.hpp"
#include "export/compositions/composition.hpp"
#include "ops/deviations.hpp"
#include "ops/lookup.hpp"
#include "ops/slopes.hpp"

namespace tapegrad::exporter {
namespace {

using In = const Tensor&;

Tensor below_peak(const Call& call) { return call[0] - max(call[0], call.settings<int>(), keepdims); }

Tensor probabilities(const Call& call) {
  const Tensor weights = exp(below_peak(call));
  return weights / sum(weights, call.settings<int>(), keepdims);
}

Tensor log_probabilities(const Call& call) {
  const Tensor shifted = below_peak(call);
  // Added to the peak's own term of 1, small ones would be rounded away.
  const Tensor at_peak = shifted == 0;
  const int axis = call.settings<int>();
  const Tensor ties = sum(cast(at_peak, shifted.dtype()), axis, keepdims) - 1;
  return shifted - log1p(sum(where(at_peak, 0, exp(shifted)), axis, keepdims) + ties);
}

// The threshold is the greatest of those that the k largest elements would have.
Tensor projection_on_simplex(const Call& call) {
  const int axis = call.settings<int>();
  const Tensor x = moveaxis(below_peak(call), axis, -1);
  const Tensor counts = cast(arange(x.shape()[-1], int64) + 1, x.dtype());
  const Tensor threshold = max((cumsum(sort(x, {.descending = true}), -1) - 1) / counts, -1, keepdims);
  return moveaxis(relu(x - threshold), -1, axis);
}

// A variance that overflows gives NaN, and not the offset.
Tensor normalized(In x, const Call& call) {
  return x / sqrt(detail::unless_infinite(mean(square(x), -1, keepdims)) + call.settings<double>()) * call[1];
}

Tensor layer_normalized(const Call& call) {
  const Tensor rough = call[0] - mean(call[0], -1, keepdims);
  return normalized(rough - mean(rough, -1, keepdims), call) + call[2];
}

// Any origin and unit give the same deviations but for rounding, so the unit need not be a power of two.
Tensors origin_and_unit(const Call& call) {
  const auto [axes, options] = call.settings<std::pair<Axes, detail::DeviationOptions>>();
  In x = call[0];
  const Tensor origin = options.centered ? mean(x, axes, keepdims) : zeros({}, x.dtype());
  const double least = std::max(options.least_unit, x.dtype() == float32 ? FLT_MIN : DBL_MIN);
  return {origin, clip(max(abs(x - origin), axes, keepdims), least, options.greatest_unit)};
}

// A row that sees no key has weights of 0.
Tensor attention_weights(Tensor scores, kernel::AttentionForm form, Tensor visible) {
  if (form.causal) {
    const Tensor earlier = tril(ones({scores.shape()[-2], scores.shape()[-1]}, boolean), form.first_query);
    visible = visible.defined() ? visible && earlier : earlier;
  }
  if (visible.defined()) scores = where(visible, scores, -HUGE_VAL);
  return where(max(scores, -1, keepdims) == -HUGE_VAL, 0, softmax(scores));
}

Tensor attended(const Call& call) {
  const auto form = call.settings<kernel::AttentionForm>();
  const std::int64_t sharing = call[0].shape()[1] / call[1].shape()[1];
  const auto for_each_head = [&](In x) { return sharing == 1 ? x : repeat(x, sharing, 1); };
  const Tensor scores = matmul(call[0] * form.scale, matrix_transpose(for_each_head(call[1])));
  return matmul(attention_weights(scores, form, {}), for_each_head(call[2]));
}

Tensor loss_of_labels(In logits, In labels) {
  const Tensor positions = detail::in_range_or_far_out(expand_dims(labels, -1), logits.shape()[-1]);
  return -reshape(detail::gather(log_softmax(logits), positions, {logits.rank() - 1, true}), labels.shape());
}

}  // namespace

Compositions neural_compositions() {
  return {
      {"linear", [](In x, In weights, In bias) { return matmul(x, weights) + bias; }},
      {"softmax", probabilities},
      {"log_softmax", log_probabilities},
      {"sparsemax", projection_on_simplex},
      {"rms_norm", [](const Call& call) { return normalized(call[0], call); }},
      {"layer_norm", layer_normalized},
      {"origin_and_unit", origin_and_unit},
      {"attention", attended},
      {"attention_weights",
       [](const Call& call) {
         const Tensor visible = call.inputs.size() > 1 ? call[1] : Tensor();
         return attention_weights(call[0], call.settings<kernel::AttentionForm>(), visible);
       }},
      {"softmax_cross_entropy",
       [](In logits, In target) { return -sum(absorbing_multiply(log_softmax(logits), target), -1); }},
      {"sparse_softmax_cross_entropy", loss_of_labels},
      {"sigmoid_cross_entropy",
       [](In x, In target) {
         return absorbing_multiply(softplus(x), 1 - target) + absorbing_multiply(softplus(-x), target);
       }},
  };
}

}  // namespace tapegrad::exporter

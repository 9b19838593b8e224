// One step of the gated recurrent cells, with the gates in Keras's order. `gate` and `activation` map a tensor.
#pragma once

#include <utility>
#include <vector>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/matmul.hpp>

namespace tapegrad::detail {

/// `linear`, where the bias may be undefined.
inline Tensor affine(const Tensor& x, const Tensor& weights, const Tensor& bias) {
  return bias.defined() ? linear(x, weights, bias) : matmul(x, weights);
}

/// An LSTM's next hidden state and cell, from the sums of its input, forget, candidate and output gates.
std::pair<Tensor, Tensor> lstm_step(const std::vector<Tensor>& sums, const Tensor& cell, const auto& gate,
                                    const auto& activation) {
  const Tensor next = gate(sums[1]) * cell + gate(sums[0]) * activation(sums[2]);
  return {gate(sums[3]) * activation(next), next};
}

/// The weights of a recurrent layer, laid out once for all its steps.
struct RecurrentWeights {
  /// Lays them out for a GRU. If it resets after the product, its bias has a row for the inputs and one for the state.
  void split_for_gru(bool reset_after) {
    if (!reset_after) {
      const std::vector<Tensor> parts = split_with_sizes(recurrent_kernel, {-1, recurrent_kernel.shape()[0]}, 1);
      recurrent_kernel = parts[0];
      candidate_kernel = parts[1];
    } else if (input_bias.defined()) {
      const std::vector<Tensor> rows = unstack(input_bias);
      input_bias = rows[0];
      recurrent_bias = rows[1];
    }
  }

  Tensor recurrent_kernel = {}, input_bias = {}, candidate_kernel = {}, recurrent_bias = {};
};

/// A GRU's next state. `projected` is the input's share in the update, reset and candidate gates, and `seen` is
/// `hidden` after any dropout.
Tensor gru_step(const RecurrentWeights& weights, const Tensor& projected, const Tensor& seen, const Tensor& hidden,
                const auto& gate, const auto& activation) {
  const bool reset_after = !weights.candidate_kernel.defined();
  const std::vector<Tensor> outer = split(projected, 3, 1);
  const std::vector<Tensor> inner =
      split(affine(seen, weights.recurrent_kernel, weights.recurrent_bias), reset_after ? 3 : 2, 1);
  const Tensor update = gate(outer[0] + inner[0]);
  const Tensor reset = gate(outer[1] + inner[1]);
  Tensor recalled = reset_after ? reset * inner[2] : matmul(reset * seen, weights.candidate_kernel);
  return update * hidden + (1 - update) * activation(std::move(recalled) + outer[2]);
}

}  // namespace tapegrad::detail

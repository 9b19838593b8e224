// The fused recurrent cells of TensorFlow 1's tf.contrib.rnn.
#include <array>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

// `[x, state] weights + bias`, as `count` parts of the state's shape.
std::vector<Tensor> gates(const Tensor& x, const Tensor& state, const Tensor& weights, const Tensor& bias, int count) {
  if (state.rank() != 2 || weights.rank() != 2 || weights.shape()[1] / count != state.shape()[1]) {
    fail<ShapeError>("a recurrent cell", weights, " is not ", count, " gates for the state ", state, ".");
  }
  return split(linear(concatenate({x, state}, 1), weights, bias), count, 1);
}

class LstmCell {
 public:
  /// The input gate, the cell's state, the forget and output gates, the candidate, the state's tanh, and the output.
  using Outputs = std::array<Tensor, 7>;
  static constexpr std::size_t state_place = 1;
  static constexpr std::size_t output_place = 6;

  explicit LstmCell(const Node& node)
      : forgets_second_(node.op == "BlockLSTMV2"),
        has_peepholes_(node.flag("use_peephole", false)),
        forget_bias_(forgets_second_ ? 0 : node.real("forget_bias", 1)),
        limit_(node.real("cell_clip", forgets_second_ ? 0 : 3)) {}

  // The last five inputs are the weights, the peepholes of the input, forget and output gates, and the bias.
  Outputs step(const Tensor& x, const Tensor& last_state, const Tensor& last_output, Inputs in) const {
    const std::size_t first = in.size() - 5;
    const std::vector<Tensor> parts = gates(x, last_output, in[first], in[first + 4], 4);
    const auto gate = [&](const Tensor& part, const Tensor& seen, std::size_t peephole) {
      return sigmoid(has_peepholes_ ? part + seen * in[first + peephole] : part);
    };
    const Tensor input = gate(parts[0], last_state, 1);
    const Tensor forget = gate(parts[forgets_second_ ? 1 : 2] + forget_bias_, last_state, 2);
    const Tensor candidate = tanh(parts[forgets_second_ ? 2 : 1]);
    Tensor state = input * candidate + forget * last_state;
    if (limit_ > 0) state = clip(state, -limit_, limit_);
    const Tensor output = gate(parts[3], state, 3);
    const Tensor squashed = tanh(state);
    return {input, state, forget, output, candidate, squashed, output * squashed};
  }

  // The inputs are the number of steps, `x[time, batch, features]`, and the first state and output.
  Results sequence(Inputs in) const {
    const Tensor& x = in[1];
    const std::int64_t steps = in.integer(0);
    if (x.rank() != 3 || x.size() == 0 || in[2].rank() != 2 || steps < 0 || steps > x.shape()[0]) {
      fail<ShapeError>("BlockLSTM", "cannot take ", steps, " steps through ", x, " from the state ", in[2], ".");
    }
    Outputs last;
    last[state_place] = in[2];
    last[output_place] = in[3];
    std::array<std::vector<Tensor>, 7> histories;
    for (std::int64_t time = 0; time < steps; ++time) {
      last = step(slice(x, time), last[state_place], last[output_place], in);
      for (std::size_t i = 0; i < last.size(); ++i) histories[i].push_back(expand_dims(last[i], 0));
    }
    const Tensor rest = zeros({x.shape()[0] - steps, in[2].shape()[0], in[2].shape()[1]}, x.dtype());
    Results results;
    for (std::vector<Tensor>& history : histories) {
      history.push_back(rest);
      results.push_back(concatenate(history));
    }
    return results;
  }

 private:
  bool forgets_second_;  // the order of the gates in the weights
  bool has_peepholes_;
  double forget_bias_;
  double limit_;
};

Results gru_cell(Inputs in) {
  const Tensor& state = in[1];
  const std::vector<Tensor> parts = gates(in[0], state, in[2], in[4], 2);
  const Tensor reset = sigmoid(parts[0]);
  const Tensor update = sigmoid(parts[1]);
  const Tensor candidate = tanh(gates(in[0], reset * state, in[3], in[5], 1)[0]);
  return {reset, update, candidate, update * (state - candidate) + candidate};
}

}  // namespace

Handlers recurrent_handlers() {
  constexpr Traits lstm{.outputs = "i cs f o ci co h"};
  return {
      {"LSTMBlockCell",
       [](const Node& node) {
         return [cell = LstmCell(node)](Inputs in) -> Results {
           const LstmCell::Outputs outputs = cell.step(in[0], in[1], in[2], in);
           return std::vector(outputs.begin(), outputs.end());
         };
       },
       lstm},
      {"BlockLSTM BlockLSTMV2",
       [](const Node& node) { return [cell = LstmCell(node)](Inputs in) { return cell.sequence(in); }; }, lstm},
      {"GRUBlockCell", [](Inputs in) { return gru_cell(in); }, {.outputs = "r u c h"}},
  };
}

}  // namespace tapegrad::importer::tensorflow

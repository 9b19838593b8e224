// LSTM, GRU and RNN.
#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <span>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/onnx/op_table.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

struct Activation {
  std::string_view name;
  Tensor (*function)(Tensor x, const Activation& with);
  /// How many of `alpha` and `beta` it has.
  int parameters = 0;
  double alpha = 0, beta = 0;

  Tensor operator()(Tensor x) const { return function(std::move(x), *this); }
};

Tensor ramp(Tensor x, const Activation& with) {
  const Tensor line = std::move(x) * with.alpha + with.beta;
  return where(line >= 1, 1, relu(line));
}

constexpr std::array<Activation, 11> activations{{
    {"sigmoid", [](Tensor x, const Activation&) { return sigmoid(std::move(x)); }},
    {"tanh", [](Tensor x, const Activation&) { return tanh(std::move(x)); }},
    {"relu", [](Tensor x, const Activation&) { return relu(std::move(x)); }},
    {"softsign", [](Tensor x, const Activation&) { return softsign(x); }},
    {"softplus", [](Tensor x, const Activation&) { return softplus(std::move(x)); }},
    {"elu", [](Tensor x, const Activation& with) { return elu(x, with.alpha); }, 1, 1},
    {"leakyrelu", [](Tensor x, const Activation& with) { return leaky_relu(x, with.alpha); }, 1, 0.01},
    {"thresholdedrelu", [](Tensor x, const Activation& with) { return threshold(x, with.alpha, 0); }, 1, 1},
    {"affine", [](Tensor x, const Activation& with) { return std::move(x) * with.alpha + with.beta; }, 2, 1, 0},
    {"scaledtanh", [](Tensor x, const Activation& with) { return tanh(std::move(x) * with.beta) * with.alpha; }, 2, 1,
     1},
    {"hardsigmoid", ramp, 2, 0.2, 0.5},
}};

// Each activation that has an alpha or a beta takes the next of the node's, while they last.
std::vector<Activation> read_activations(const Node& node, std::vector<std::string> names) {
  const std::vector<double> alphas = node.reals("activation_alpha"), betas = node.reals("activation_beta");
  auto alpha = alphas.begin(), beta = betas.begin();
  std::vector<Activation> chosen;
  chosen.reserve(names.size());
  for (std::string& name : names) {
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const auto* found = std::ranges::find(activations, name, &Activation::name);
    if (found == activations.end()) unsupported("with the activation " + name);
    Activation& activation = chosen.emplace_back(*found);
    if (activation.parameters > 0 && alpha != alphas.end()) activation.alpha = *alpha++;
    if (activation.parameters > 1 && beta != betas.end()) activation.beta = *beta++;
  }
  return chosen;
}

enum Input : std::uint8_t {
  series,
  input_weights,
  state_weights,
  biases,
  lengths,
  first_hidden,
  first_cell,
  peepholes
};

// A node's attributes.
struct Layer {
  enum class Cell : std::uint8_t { plain, gru, lstm };

  explicit Layer(const Node& node)
      : op(node.op),
        cell(op == "LSTM"  ? Cell::lstm
             : op == "GRU" ? Cell::gru
                           : Cell::plain),
        batch_first(node.integer("layout", 0) != 0),
        couples_gates(node.integer("input_forget", 0) != 0),
        resets_after(node.integer("linear_before_reset", 0) != 0) {
    const std::string direction = node.text("direction", "forward");
    reverse = direction == "reverse";
    directions = direction == "bidirectional" ? 2 : 1;
    if (direction != "forward" && !reverse && directions == 1) unsupported("with direction " + direction);
    if (node.has("hidden_size")) stated_units = node.integer("hidden_size");
    if (node.has("clip")) bound = node.real("clip");
    if (bound && !(*bound > 0)) fail<ValueError>(op, "clip must be positive, not ", *bound, ".");

    std::vector<std::string> names = node.texts("activations");
    const std::size_t needed = directions * functions_each();
    if (names.empty()) {
      names.assign(needed, "tanh");
      if (cell != Cell::plain) names.front() = names[needed - functions_each()] = "sigmoid";
    }
    if (names.size() < needed) fail<ValueError>(op, "needs ", needed, " activations, not ", names.size(), ".");
    functions = read_activations(node, std::move(names));
  }

  std::int64_t gates() const { return cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1; }
  std::size_t functions_each() const { return cell == Cell::lstm ? 3 : cell == Cell::gru ? 2 : 1; }

  std::string op;
  Cell cell;
  bool batch_first, couples_gates, resets_after, reverse;
  std::size_t directions;
  std::optional<std::int64_t> stated_units;
  std::optional<double> bound;
  std::vector<Activation> functions;
};

// Each is `[batch, units]`, and only an LSTM has a cell.
struct State {
  Tensor hidden, cell;
};

Tensor affine(const Tensor& x, const Tensor& weights, const Tensor& bias) {
  return bias.defined() ? linear(x, weights, bias) : matmul(x, weights);
}

// The weights of one direction, laid out once for all its steps.
class Direction {
 public:
  Direction(const Layer& layer, Inputs in, std::size_t index)
      : layer_(layer),
        functions_(std::span(layer.functions).subspan(index * layer.functions_each())),
        kernel_(transpose(slice(in[input_weights], index))),
        recurrent_kernel_(transpose(slice(in[state_weights], index))) {
    const bool is_gru = layer.cell == Layer::Cell::gru;
    if (in.has(biases)) {
      const std::vector<Tensor> halves = split(slice(in[biases], index), 2);
      if (is_gru && layer.resets_after) recurrent_bias_ = halves[1];
      bias_ = recurrent_bias_.defined() ? halves[0] : halves[0] + halves[1];
    }
    if (is_gru && !layer.resets_after) {
      const std::vector<Tensor> kernels = split_with_sizes(recurrent_kernel_, {-1, recurrent_kernel_.shape()[0]}, 1);
      recurrent_kernel_ = kernels[0];
      candidate_kernel_ = kernels[1];
    }
    if (in.has(peepholes)) peepholes_ = split(slice(in[peepholes], index), 3);
  }

  /// The share of `x[steps, batch, inputs]` in the gates of each step. It takes one product, and its gradient one join.
  std::vector<Tensor> project(const Tensor& x) const { return unstack(affine(x, kernel_, bias_)); }

  State advance(const Tensor& projected, const State& state) const {
    Tensor recalled = affine(state.hidden, recurrent_kernel_, recurrent_bias_);
    if (layer_.cell == Layer::Cell::gru) return {advance_gru(projected, recalled, state.hidden), {}};
    Tensor total = std::move(recalled) + projected;
    if (layer_.cell == Layer::Cell::lstm) return advance_lstm(split(total, 4, 1), state.cell);
    return {activate(0, std::move(total)), {}};
  }

 private:
  Tensor activate(std::size_t function, Tensor x) const {
    if (layer_.bound) x = clip(std::move(x), -*layer_.bound, *layer_.bound);
    return functions_[function](std::move(x));
  }

  // The gates are in the order input, output, forget, candidate.
  State advance_lstm(const std::vector<Tensor>& gates, const Tensor& cell) const {
    const auto gate = [&](std::size_t i, const Tensor& seen) {
      return activate(0, peepholes_.empty() ? gates[i] : peepholes_[i] * seen + gates[i]);
    };
    const Tensor input = gate(0, cell);
    const Tensor next = (layer_.couples_gates ? 1 - input : gate(2, cell)) * cell + input * activate(1, gates[3]);
    return {gate(1, next) * functions_[2](next), next};
  }

  // The gates are in the order update, reset, candidate.
  Tensor advance_gru(const Tensor& projected, const Tensor& recalled, const Tensor& hidden) const {
    const std::vector<Tensor> outer = split(projected, 3, 1);
    const std::vector<Tensor> inner = split(recalled, layer_.resets_after ? 3 : 2, 1);
    const Tensor update = activate(0, outer[0] + inner[0]);
    Tensor reset = activate(0, outer[1] + inner[1]);
    Tensor kept =
        layer_.resets_after ? std::move(reset) * inner[2] : matmul(std::move(reset) * hidden, candidate_kernel_);
    return update * hidden + (1 - update) * activate(1, std::move(kept) + outer[2]);
  }

  const Layer& layer_;
  std::span<const Activation> functions_;
  Tensor kernel_, recurrent_kernel_, candidate_kernel_, bias_, recurrent_bias_;
  std::vector<Tensor> peepholes_;
};

// One run of a node.
class Pass {
 public:
  Pass(const Layer& layer, Inputs in) : layer_(layer), in_(in), beside_input_(in[series].device()), x_(in[series]) {
    if (x_.rank() != 3 || in[state_weights].rank() != 3) {
      fail<ShapeError>(layer.op, "X and R need 3 axes each, but are ", x_, " and ", in[state_weights], ".");
    }
    if (layer.batch_first) x_ = swapaxes(x_, 0, 1);
    steps_ = x_.shape()[0];
    batch_ = x_.shape()[1];
    units_ = layer.stated_units.value_or(in[state_weights].shape()[2]);
    check_shapes();
    if (in.has(lengths)) mask_padding();
  }

  Results results() const {
    std::vector<Tensor> outputs(layer_.directions), hiddens(layer_.directions), cells(layer_.directions);
    for (std::size_t index = 0; index < layer_.directions; ++index) {
      State state{initial(first_hidden, index), is_lstm() ? initial(first_cell, index) : Tensor()};
      outputs[index] = run(index, state);
      hiddens[index] = ending(state.hidden);
      if (is_lstm()) cells[index] = ending(state.cell);
    }
    Results results = joined(outputs, state_axis() + 1);
    results.push_back(joined(hiddens, state_axis()));
    if (is_lstm()) results.push_back(joined(cells, state_axis()));
    return results;
  }

 private:
  bool is_lstm() const { return layer_.cell == Layer::Cell::lstm; }
  // Where a state has its directions.
  int state_axis() const { return layer_.batch_first ? 1 : 0; }

  static Tensor joined(const std::vector<Tensor>& directions, int axis) {
    return directions.size() == 1 ? expand_dims(directions[0], axis) : stack(directions, axis);
  }

  void check_shapes() const {
    if (units_ < 1) fail<ValueError>(layer_.op, "hidden_size must be 1 or more, not ", units_, ".");
    const std::int64_t both_rows = detail::checked_size(layer_.op, {2 * layer_.gates(), units_});
    const std::size_t directions = layer_.directions;
    const Shape state = layer_.batch_first ? Shape{batch_, directions, units_} : Shape{directions, batch_, units_};
    check_shape(input_weights, "W", {directions, both_rows / 2, x_.shape()[2]});
    check_shape(state_weights, "R", {directions, both_rows / 2, units_});
    check_shape(biases, "B", {directions, both_rows});
    check_shape(lengths, "sequence_lens", {batch_});
    check_shape(first_hidden, "initial_h", state);
    check_shape(first_cell, "initial_c", state);
    check_shape(peepholes, "P", {directions, both_rows / 8 * 3});
  }

  void check_shape(Input input, std::string_view name, const Shape& expected) const {
    if (!in_.has(input) || in_[input].shape() == expected) return;
    fail<ShapeError>(layer_.op, "for ", in_[series], " and a hidden_size of ", units_, ", ", name, " must have shape ",
                     expected, ", not ", in_[input], ".");
  }

  void mask_padding() {
    const Integers given = in_.integers(lengths);
    for (const std::int64_t length : given) {
      if (length >= 0 && length <= steps_) continue;
      fail<ValueError>(layer_.op, "each of sequence_lens must be from 0 to ", steps_, ", not ", length, ".");
    }
    if (std::ranges::count(given, steps_) == batch_) return;
    const Tensor counted = reshape(arange(steps_, int64), {steps_, 1, 1}) < tensor(given, {batch_, 1});
    // Padding that is not finite would reach the kernel's gradient through the matrix product.
    x_ = where(counted, x_, 0);
    counted_ = unstack(counted);
  }

  Tensor initial(Input input, std::size_t index) const {
    if (!in_.has(input)) return zeros({batch_, units_}, x_.dtype());
    return layer_.batch_first ? slice(in_[input], all(), index) : slice(in_[input], index);
  }

  // In onnxruntime, a sequence of no steps ends in zeros, whatever it began with.
  Tensor ending(const Tensor& state) const {
    if (steps_ == 0) return zeros_like(state);
    return counted_.empty() ? state : where(counted_[0], state, 0);
  }

  // The outputs of one direction.
  Tensor run(std::size_t index, State& state) const {
    if (steps_ == 0 || batch_ == 0) {
      return zeros(detail::with_axis({batch_, units_}, state_axis(), steps_), x_.dtype());
    }
    const Direction direction(layer_, in_, index);
    // Each step's output takes the place of its share in the gates.
    std::vector<Tensor> steps = direction.project(x_);
    for (std::size_t taken = 0; taken < steps.size(); ++taken) {
      const std::size_t at = layer_.reverse || index == 1 ? steps.size() - 1 - taken : taken;
      State next = direction.advance(steps[at], state);
      steps[at] = counted_.empty() ? next.hidden : where(counted_[at], next.hidden, 0);
      if (!counted_.empty()) {
        next.hidden = where(counted_[at], next.hidden, state.hidden);
        if (is_lstm()) next.cell = where(counted_[at], next.cell, state.cell);
      }
      state = std::move(next);
    }
    return stack(steps, state_axis());
  }

  const Layer& layer_;
  Inputs in_;
  DeviceScope beside_input_;
  Tensor x_;
  std::int64_t steps_ = 0, batch_ = 0, units_ = 0;
  // For each step, which sequences reach it, as `[batch, 1]`. It is empty if all reach all.
  std::vector<Tensor> counted_;
};

}  // namespace

Handlers recurrent_handlers() {
  return {
      {"LSTM GRU RNN",
       [](const Node& node) { return [layer = Layer(node)](Inputs in) { return Pass(layer, in).results(); }; },
       {.settings = 1U << first_hidden | 1U << first_cell}},
  };
}

}  // namespace tapegrad::importer::onnx

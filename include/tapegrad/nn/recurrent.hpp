// Layers that carry a state along sequences of `[batch, length, inputs]`, with Keras's weights and defaults.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <tapegrad/nn/initializers.hpp>
#include <tapegrad/nn/module.hpp>
#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/math.hpp>

namespace tapegrad {
namespace nn {

struct RecurrentOptions {
  /// Whether the output is that of every step, `[batch, length, units]`, or of the final one, `[batch, units]`.
  bool return_sequences = false;
  /// Whether it reads from the end to the start. Each output stays at the position of its input.
  bool reverse = false;
  /// Whether a masked step gives zeros, instead of repeating the output before it.
  bool zero_output_for_mask = false;
  /// The rates at which training drops inputs, and the hidden state on its way to the gates. The steps of a call share
  /// their masks, which are drawn from `generator`.
  double dropout = 0;
  double recurrent_dropout = 0;
  std::optional<random::Generator> generator = {};
  /// That of the candidate state and of an LSTM's output, and that of the gates.
  std::function<Tensor(Tensor)> activation = tanh;
  std::function<Tensor(Tensor)> recurrent_activation = sigmoid;
  bool use_bias = true;
  /// For an LSTM: whether the bias of the forget gate starts at 1.
  bool unit_forget_bias = true;
  /// For a GRU: whether the reset gate acts after the recurrent kernel, which then has a bias of its own.
  bool reset_after = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer recurrent_initializer = initializers::orthogonal();
  Initializer bias_initializer = zeros;
  DType dtype = float32;
};

/// What one step hands to the next. Each part is `[batch, units]`, or undefined for zeros.
struct RecurrentState {
  Tensor hidden = {};  ///< also the step's output
  Tensor cell = {};    ///< only an LSTM has it
};

struct RecurrentCallOptions {
  RecurrentState initial_state = {};
  /// Boolean `[batch, length]`. Where it is false, the input is ignored and the state stays as it is.
  std::optional<Tensor> mask = {};
  /// Integer `[batch]`, each from 0 to the length. It masks the steps that come after so many.
  std::optional<Tensor> lengths = {};
};

struct RecurrentResult {
  Tensor output;
  RecurrentState state;
};

}  // namespace nn

namespace detail {

/// All of an `LSTM` or a `GRU` but its constructor.
class TAPEGRAD_API Recurrent {
 public:
  /// The output for `x[batch, length, inputs]`.
  Tensor operator()(const Tensor& x, nn::Mode mode = nn::inference) const;
  Tensor operator()(const Tensor& x, const nn::RecurrentCallOptions& options, nn::Mode mode = nn::inference) const;

  /// The same output, with the final state.
  nn::RecurrentResult run(const Tensor& x, const nn::RecurrentCallOptions& options = {},
                          nn::Mode mode = nn::inference) const;

  /// The state after one step on `x[batch, inputs]`.
  nn::RecurrentState step(const Tensor& x, const nn::RecurrentState& state = {}, nn::Mode mode = nn::inference) const;

  void members(nn::Members& visit);

  Variable kernel;               ///< `[inputs, gates * units]`
  Variable recurrent_kernel;     ///< `[units, gates * units]`
  std::optional<Variable> bias;  ///< `[gates * units]`, or two rows of that for a GRU with `reset_after`

 protected:
  enum class Kind : bool { lstm, gru };

  Recurrent(Kind kind, std::int64_t inputs, std::int64_t units, const nn::RecurrentOptions& options);

 private:
  class Pass;

  Kind kind_;
  nn::RecurrentOptions options_;
};

}  // namespace detail

namespace nn {

/// Long short-term memory. Its four gates are the input, the forget gate, the candidate and the output, in that order.
class LSTM : public Module<LSTM>, public detail::Recurrent {
 public:
  LSTM(std::int64_t inputs, std::int64_t units, const RecurrentOptions& options = {})
      : Recurrent(Kind::lstm, inputs, units, options) {}
};

/// A gated recurrent unit. Its three gates are the update, the reset and the candidate, in that order.
class GRU : public Module<GRU>, public detail::Recurrent {
 public:
  GRU(std::int64_t inputs, std::int64_t units, const RecurrentOptions& options = {})
      : Recurrent(Kind::gru, inputs, units, options) {}
};

}  // namespace nn
}  // namespace tapegrad

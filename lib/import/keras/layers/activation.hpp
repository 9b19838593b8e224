// Activations, as the settings of other layers name them.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "import/keras/layer.hpp"

namespace tapegrad::importer::keras {

using Activation = std::function<Tensor(const Call& call, Tensor x)>;

/// The setting `key`: a function of Keras's, one that the user has given a handler, or a layer.
Activation activation_of(LayerBuilder& builder, std::string_view key = "activation",
                         std::string_view fallback = "linear");

/// The names that `activation_of` knows in some version of Keras, sorted.
std::vector<std::string> supported_activations();

/// Keras's `relu` with all its options.
Tensor general_relu(const Tensor& x, double negative_slope, std::optional<double> max_value, double threshold);

/// A softmax over all the elements along `axes`.
Tensor joint_softmax(const Tensor& x, const Integers& axes);

/// How a softmax treats what its mask hides. The ways differ where it hides a whole row.
struct SoftmaxMasking {
  /// That of the `Softmax` layer in the Keras that wrote the file.
  static SoftmaxMasking of(const LayerBuilder& builder);

  /// `mask` broadcasts to `logits`, or is undefined.
  Tensor operator()(Tensor logits, const Tensor& mask, const Integers& axes) const;

  /// Whether a hidden logit is replaced by -1e9, and not lowered by as much.
  bool replaces = false;
  /// Whether its probability is then set to zero.
  bool zeroes = false;
};

}  // namespace tapegrad::importer::keras

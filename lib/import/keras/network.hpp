// The calls that a Sequential or functional model makes, and running them in turn.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/keras/built_layer.hpp"

namespace tapegrad::importer::keras {

/// An output of a step of the same network.
struct Source {
  std::size_t step = 0;
  std::size_t output = 0;
  /// Whether a layer that `strips_masks` has been given it before.
  bool is_stripped = false;
};

/// One call of a layer.
struct LayerCall {
  /// The layer's, with "@1" after it for its second call.
  std::string name;
  std::shared_ptr<const BuiltLayer> layer;
  /// As `run_layer` takes them, with placeholders for the `sources`.
  Arguments arguments = {};
  std::vector<Source> sources = {};
  std::optional<bool> training = {};
  /// Why these arguments cannot be taken.
  std::string obstacle = {};
  /// Whether it may give only one tensor, as in a Sequential model.
  bool gives_one = false;

  Traits traits() const;
};

struct Network {
  struct Input {
    /// The call of its `InputLayer`, which has no sources. Its only placeholder stands for the model's argument.
    std::size_t step = 0;
    /// Its key, if the model takes a dictionary.
    std::string key;
    PartialShape shape;
    /// As the file has it.
    std::string type_name;
    std::optional<DType> dtype;
  };
  struct Output {
    Source source;
    std::string key;
  };

  std::vector<LayerCall> steps;
  /// The steps that the outputs need, in the order in which Keras runs them.
  std::vector<std::size_t> order;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

/// The tensor that a call of a model gives one input, and its mask if that is an argument too.
struct Feed {
  const Argument* tensor;
  const Argument* mask;
};
std::vector<Feed> feeds_of(const Network& network, std::span<const Argument> arguments);

/// The arguments of `step`, with `tensors` for its placeholders.
Arguments filled(const LayerCall& step, std::span<const Masked> tensors);

/// Throws unless `step` may give that many outputs.
void check_output_count(const LayerCall& step, std::size_t count);

/// What a wrapper runs for a model within it. Other models become nodes of the graph.
Outputs run_network(const Network& network, const Call& call);

}  // namespace tapegrad::importer::keras

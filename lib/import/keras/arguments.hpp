// The arguments with which a model calls a layer, as the two forms of "inbound_nodes" give them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "import/keras/call.hpp"
#include "import/keras/config.hpp"

namespace tapegrad::importer::keras {

/// How a config names a tensor: by the layer, which call of it, and which output of that.
struct Reference {
  std::string layer;
  std::int64_t call = 0;
  std::int64_t output = 0;
};

/// Stands for the tensor at `place` in a list that goes with the arguments.
Argument placeholder(std::size_t place);
/// That place, if it is one.
std::optional<std::size_t> place_of(const Argument& argument);

struct StoredCall {
  std::vector<Argument> positional;
  std::vector<Argument> keywords;
  /// What the placeholders stand for.
  std::vector<Reference> references;
};

/// One entry of "inbound_nodes". Keras 2 writes a list around one input, unless the layer `keeps_structure`.
StoredCall read_call(const Config& node, bool keeps_structure);

/// A reference, with its key if a dictionary holds it.
struct NamedReference {
  Reference reference;
  std::string key;
};

/// A model's "input_layers" or "output_layers", in the order in which Keras flattens them.
std::vector<NamedReference> read_references(const Config& nested);

/// A value in which there is no reference.
Argument constant_argument(const Config& value);

}  // namespace tapegrad::importer::keras

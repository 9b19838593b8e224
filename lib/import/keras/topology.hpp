// How a model's config joins its layers.
#pragma once

#include <memory>
#include <vector>

#include "import/keras/network.hpp"

namespace tapegrad::importer::keras {

using BuiltLayers = std::vector<std::shared_ptr<const BuiltLayer>>;

/// The list that describes the layers. Early versions have nothing else in the config of a Sequential model.
const Config& layers_in(const Config& model_config);

/// `layers` are built from the entries of `layers_in(serialized["config"])`.
Network connect(const Config& serialized, const BuiltLayers& layers, const Writer& writer);

/// What an input layer does in a model that another calls: it casts, and adds or drops a last axis of length 1.
Layer input_layer(const Config& config, const Writer& writer);

}  // namespace tapegrad::importer::keras

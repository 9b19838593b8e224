#pragma once

#include <memory>

#include "import/keras/layer.hpp"

namespace tapegrad::importer::keras {

/// A layer that the user's `handler` computes, as docs/keras.md describes. Its weights are those of `owner`.
Layer handled_layer(OpHandler handler, const Config& config, const std::string& name,
                    std::shared_ptr<const WeightOwner> owner);

}  // namespace tapegrad::importer::keras

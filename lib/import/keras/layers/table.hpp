// The table of Keras's layers. Each file here fills one family's part.
#pragma once

#include <string>
#include <vector>

#include "import/keras/layer.hpp"

namespace tapegrad::importer::keras {

using LayerHandlers = std::vector<LayerHandler>;

// The files that define NAME_layers().
#define TAPEGRAD_KERAS_FAMILIES(X) \
  X(activation)                    \
  X(attention)                     \
  X(audio)                         \
  X(convolution)                   \
  X(core)                          \
  X(encoding)                      \
  X(image)                         \
  X(merging)                       \
  X(noise)                         \
  X(normalization)                 \
  X(pooling)                       \
  X(recurrent)                     \
  X(reshaping)                     \
  X(stored_op)                     \
  X(wrapper)

#define TAPEGRAD_DECLARE(name) LayerHandlers name##_layers();
TAPEGRAD_KERAS_FAMILIES(TAPEGRAD_DECLARE)
#undef TAPEGRAD_DECLARE

/// The classes that `find_layer` knows, sorted, but for Keras 3's ops.
std::vector<std::string> supported_layers();

}  // namespace tapegrad::importer::keras

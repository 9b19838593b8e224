#pragma once

#include <memory>
#include <vector>

#include "nn/sequential_layer.hpp"

namespace tapegrad::detail {

/// What the handles to one Sequential share.
struct LayerList {
  std::vector<std::unique_ptr<SequentialLayer>> layers;

  /// A new list with copies of the layers, which share their variables with these.
  std::shared_ptr<LayerList> copy() const;
};

}  // namespace tapegrad::detail

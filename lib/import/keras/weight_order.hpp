// An HDF5 file lists the weights of each outermost layer in one order, which depends on the Keras and on what is
// frozen.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "import/keras/weights.hpp"

namespace tapegrad::importer::keras {

struct OwnedWeight {
  const WeightOwner* owner;
  const WeightOwner::Declared* declared;
};

/// The weights of `layer` in the order of the stored `names`. Of the orders that versions of Keras have, it is the
/// writer's, unless the names fit another better.
std::vector<OwnedWeight> in_stored_order(const WeightOwner& layer, const std::vector<std::string>& names,
                                         const Writer& writer);

/// "kernel" from "dense/kernel:0".
std::string_view last_part(std::string_view stored_name);

/// Whether a stored name is within the scope of that layer.
bool is_named_for(std::string_view stored_name, const std::string& layer_name);

}  // namespace tapegrad::importer::keras

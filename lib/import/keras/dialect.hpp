#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "import/graph/dialect.hpp"
#include "import/keras/network.hpp"

namespace tapegrad::importer::keras {

/// What a node does that calls a layer. Its inputs are each source, followed by its mask if it has one, and then the
/// weights.
struct LayerNode {
  std::shared_ptr<const LayerCall> step;
  bool training = false;
  std::vector<bool> has_mask = {};
  /// Whether each of its outputs is followed by a mask, which may be undefined.
  bool gives_masks = false;
  /// Their `Weight::index`, sorted, and their places among the model's variables.
  std::vector<std::size_t> weights = {};
  std::vector<std::size_t> variables = {};
  Effect effect = Effect::none;
};

/// The attribute of such a node that gives its place among the dialect's. A node without it reads a variable.
inline constexpr std::string_view layer_attribute = "#layer";

/// `floating` is as in `CallContext`.
std::shared_ptr<const Dialect> make_dialect(std::vector<LayerNode> nodes, DType floating);

}  // namespace tapegrad::importer::keras

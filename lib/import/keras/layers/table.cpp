#include "import/keras/layers/table.hpp"

#include <algorithm>

#include "core/no_destructor.hpp"
#include "import/graph/handler.hpp"
#include "import/keras/layers/stored_op.hpp"

namespace tapegrad::importer::keras {
namespace {

const std::unordered_map<std::string_view, LayerHandler>& table() {
#define TAPEGRAD_LIST(name) name##_layers(),
  static const detail::NoDestructor layers(table_of({TAPEGRAD_KERAS_FAMILIES(TAPEGRAD_LIST)}));
#undef TAPEGRAD_LIST
  return *layers;
}

}  // namespace

const LayerHandler* find_layer(std::string_view class_name) {
  const auto found = table().find(class_name);
  return found == table().end() ? find_keras_op(class_name) : &found->second;
}

std::vector<std::string> supported_layers() {
  std::vector<std::string> names;
  for (const auto& [name, handler] : table()) names.emplace_back(name);
  std::ranges::sort(names);
  return names;
}

}  // namespace tapegrad::importer::keras

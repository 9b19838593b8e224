#include "import/onnx/classes.hpp"

#include <set>

#include "import/onnx/hidden_types.hpp"

namespace tapegrad::importer::onnx {

Names strings_in(const Initializer& initializer) {
  enum : std::uint8_t { lengths = 1, type, strings = 6 };
  const Message proto(initializer.bytes);
  if (initializer.is_sparse || proto.integer(type) != class_names) return {};
  const Names list = proto.all_bytes(strings);
  return proto.integers(lengths) == std::vector<std::int64_t>{std::ssize(list)} ? list : Names();
}

std::vector<std::string> classes_of(const ModelProto& model) {
  enum : std::uint8_t { integers = 8, texts };
  std::set<std::vector<std::string>> lists;
  std::set<std::string_view> picked_from;
  const auto add = [&](const auto& list) {
    if (!list.empty()) lists.emplace(list.begin(), list.end());
  };
  for (const NodeProto& node : model.graph.nodes) {
    if (node.domain != "ai.onnx.ml") continue;
    if (node.op == "ArrayFeatureExtractor" && !node.inputs.empty()) picked_from.insert(node.inputs[0]);
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.name == "classlabels_strings") add(attribute.fields.all_bytes(texts));
      if (attribute.name != "classlabels_int64s" || node.op != "ZipMap") continue;
      std::vector<std::string> keys;
      for (const std::int64_t key : attribute.fields.integers(integers)) keys.push_back(std::to_string(key));
      add(keys);
    }
  }
  for (const Initializer& initializer : model.graph.initializers) {
    if (picked_from.contains(initializer.name)) add(strings_in(initializer));
  }
  return lists.size() == 1 ? *lists.begin() : std::vector<std::string>();
}

}  // namespace tapegrad::importer::onnx

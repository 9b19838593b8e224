#include "import/tensorflow/node_def.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <tapegrad/import/model.hpp>
#include <tapegrad/ops/factories.hpp>

#include "import/tensorflow/attribute_values.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using Kind = Node::Kind;
using RawAttributes = std::map<std::string_view, std::string_view>;

// The ops that are the graph's structure, and the attributes that name their bodies.
struct Structural {
  std::string_view op;
  Kind kind;
  std::array<std::string_view, 2> bodies = {};
};

constexpr auto structural_ops = std::to_array<Structural>({
    {"Const", Kind::constant},
    {"DeviceIndex", Kind::constant},
    {"VarHandleOp", Kind::constant},
    {"Variable", Kind::constant},
    {"VariableV2", Kind::constant},
    {"Placeholder", Kind::parameter},
    {"PlaceholderV2", Kind::parameter},
    {"PlaceholderWithDefault", Kind::parameter},
    {"Identity", Kind::identity},
    {"IdentityN", Kind::identity},
    {"Snapshot", Kind::identity},
    {"RefIdentity", Kind::identity},
    {"NoOp", Kind::identity},
    {"Print", Kind::identity},
    {"PrintV2", Kind::identity},
    {"PartitionedCall", Kind::call, {"f"}},
    {"StatefulPartitionedCall", Kind::call, {"f"}},
    {"If", Kind::conditional, {"then_branch", "else_branch"}},
    {"StatelessIf", Kind::conditional, {"then_branch", "else_branch"}},
    {"Case", Kind::selection, {"branches"}},
    {"StatelessCase", Kind::selection, {"branches"}},
    {"While", Kind::loop, {"cond", "body"}},
    {"StatelessWhile", Kind::loop, {"cond", "body"}},
    {"HashTableV2", Kind::op},  // a constant, once it is filled
    // TensorFlow 1's control flow, which is rewritten once its graph is whole.
    {"Switch", Kind::op},
    {"RefSwitch", Kind::op},
    {"Merge", Kind::op},
    {"Enter", Kind::op},
    {"RefEnter", Kind::op},
    {"Exit", Kind::op},
    {"NextIteration", Kind::op},
    {"LoopCond", Kind::op},
    {"ControlTrigger", Kind::op},
});

Value constant_of(const Node& node, RawAttributes& raw) {
  constexpr std::uint32_t tensor_field = 8;
  if (is_variable(node)) return std::make_shared<Handle>(SIZE_MAX);
  if (node.op != "DeviceIndex") return parse_tensor(Message(raw["value"]).bytes(tensor_field));
  // Keras chooses by this between a portable recurrent layer and cuDNN's.
  const std::vector<std::string> devices = node.texts("device_names");
  return tensor(std::ranges::find(devices, "CPU") - devices.begin(), int32);
}

void apply_structure(const Structural& structure, NamedNode& named, RawAttributes& raw) {
  Node& node = named.node;
  node.kind = structure.kind;
  if (node.kind == Kind::constant) node.constant = constant_of(node, raw);
  // A model prints nothing.
  if (node.op.starts_with("Print")) named.inputs.resize(std::min<std::size_t>(named.inputs.size(), node.op == "Print"));
  for (const std::string_view attribute : structure.bodies) {
    if (attribute.empty()) continue;
    const std::vector<std::string_view> names = parse_functions(raw[attribute]);
    if (names.empty() || (names.size() > 1 && node.kind != Kind::selection)) {
      throw FileError("the attribute \"" + std::string(attribute) + "\" is not a function.");
    }
    named.functions.insert(named.functions.end(), names.begin(), names.end());
  }
}

}  // namespace

NamedNode parse_node(std::string_view message) {
  enum : std::uint8_t { name = 1, op = 2, input = 3, attr = 5, key = 1, value = 2, text = 2 };
  const Message proto(message);
  NamedNode named;
  Node& node = named.node;
  node.name = proto.bytes(name);
  node.op = proto.bytes(op);
  for (const std::string_view source : proto.all_bytes(input)) {
    source.starts_with('^') ? named.after.push_back(source.substr(1)) : named.inputs.push_back(source);
  }
  RawAttributes raw;
  for (const std::string_view entry : proto.all_bytes(attr))
    raw[Message(entry).bytes(key)] = Message(entry).bytes(value);
  named.gradient = Message(raw["_gradient_op_type"]).bytes(text);

  const auto structure = std::ranges::find(structural_ops, node.op, &Structural::op);
  const bool is_structural = structure != structural_ops.end();
  try {
    for (const auto& [attribute, bytes] : raw) {
      if (attribute.starts_with('_') || (is_structural && attribute == "value")) continue;
      if (auto parsed = parse_attribute(bytes)) node.attributes().emplace(attribute, *std::move(parsed));
    }
    if (is_structural) apply_structure(*structure, named, raw);
  } catch (const UnsupportedError& error) {
    node.obstacle = error.what();
  } catch (const Error& error) {
    throw FileError("node \"" + node.name + "\": " + error.what());
  }
  return named;
}

bool is_variable(const Node& node) {
  return node.op == "VarHandleOp" || node.op == "VariableV2" || node.op == "Variable";
}

std::vector<std::string_view> structural_op_names() {
  std::vector<std::string_view> names;
  names.reserve(structural_ops.size());
  for (const Structural& structure : structural_ops) names.push_back(structure.op);
  return names;
}

}  // namespace tapegrad::importer::tensorflow

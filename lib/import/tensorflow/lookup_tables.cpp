#include "import/tensorflow/lookup_tables.hpp"
#include "core/block.hpp"

#include <algorithm>

#include "import/passes/program.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

// TensorFlow 2 names them in a signature, and TensorFlow 1 in a collection.
std::vector<std::size_t> initializers(const Message& meta_graph, const NodesByName& nodes) {
  enum : std::uint8_t { collections = 4, signatures = 5, key = 1, value = 2, outputs = 2, node_list = 1, name = 1 };
  std::vector<std::size_t> found;
  const auto add = [&](std::string_view node) {
    if (const auto edge = find_edge(nodes, node)) found.push_back(edge->node);
  };
  for (const std::string_view entry : meta_graph.all_bytes(signatures)) {
    if (Message(entry).bytes(key) != "__saved_model_init_op") continue;
    for (const auto output : Message(entry).message(value).all_bytes(outputs))
      add(Message(output).message(value).bytes(name));
  }
  for (const std::string_view entry : meta_graph.all_bytes(collections)) {
    const std::string_view kind = Message(entry).bytes(key);
    if (kind != "saved_model_main_op" && kind != "legacy_init_op" && kind != "table_initializer") continue;
    std::ranges::for_each(Message(entry).message(value).message(node_list).all_bytes(name), add);
  }
  return found;
}

void fill(LookupTable& table, const Tensor& keys, const Tensor& values) {
  if (!keys.defined() || !values.defined() || !is_integer(keys.dtype())) return;
  if (keys.rank() != 1 || keys.shape() != values.shape() || keys.size() > LookupTable::most_keys) return;
  if (!detail::is_contiguous(keys)) return;  // one key, repeated more often than the file's size would allow
  for (const std::int64_t key : keys.to_vector<std::int64_t>())
    table.places.emplace_back(key, std::ssize(table.places));
  std::ranges::sort(table.places);
  table.values = values;
}

bool fills_a_table(const Node& node) { return node.op == "LookupTableImportV2" || node.op == "InitializeTableV2"; }

void fill_by(const std::vector<std::size_t>& effects, Graph& graph, const Dialect& dialect) {
  std::vector<Node*> tables;
  for (Node& node : graph.nodes) {
    if (node.op != "HashTableV2") continue;
    node.kind = Node::Kind::constant;
    node.constant = std::make_shared<LookupTable>();
    tables.push_back(&node);
  }
  if (tables.empty()) return;

  const Program program = inline_calls(graph, {{}, {}, effects}, dialect);
  for_each_step(program.body, [&](const Step& step) {
    if (!fills_a_table(*step.node)) return;
    const auto is_constant = [&](const Use& input) { return program.is_constant(input.slot); };
    if (step.inputs.size() != 3 || !std::ranges::all_of(step.inputs, is_constant)) return;
    const auto input = [&](std::size_t place) -> const Value& { return program.constants[step.inputs[place].slot]; };
    auto* table = dynamic_cast<LookupTable*>(input(0).object.get());
    if (table != nullptr && !table->values.defined() && !input(2).is_complex())
      fill(*table, input(1).tensor, input(2).tensor);
  });
  for (Node* node : tables) {
    if (static_cast<const LookupTable&>(*node->constant.object).values.defined()) continue;
    node->obstacle = "that is not filled from constants, with integer keys and numbers as values";
  }
}

}  // namespace

void fill_lookup_tables(const Message& meta_graph, NamedGraph& outermost, const Dialect& dialect) {
  fill_by(initializers(meta_graph, outermost.nodes), *outermost.graph, dialect);
}

void fill_lookup_tables(Graph& graph, const Dialect& dialect) {
  std::vector<std::size_t> effects;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    if (fills_a_table(graph.nodes[index])) effects.push_back(index);
  }
  fill_by(effects, graph, dialect);
}

}  // namespace tapegrad::importer::tensorflow

#include "import/onnx/protos.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/fail.hpp"
#include "import/graph/limits.hpp"
#include "import/onnx/tensor_proto.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::message;

std::string_view domain_of(std::string_view name) { return name == "ai.onnx" ? "" : name; }

Opsets parse_opsets(const std::vector<std::string_view>& entries) {
  enum : std::uint8_t { domain = 1, version };
  Opsets opsets;
  for (const std::string_view entry : entries)
    opsets[domain_of(Message(entry).bytes(domain))] = Message(entry).integer(version);
  return opsets;
}

Declaration parse_declaration(std::string_view bytes) {
  enum : std::uint8_t { name = 1, type, notes = 4 };
  enum : std::uint8_t { dense = 1, sequence = 4, map, opaque = 7, sparse, optional };
  enum : std::uint8_t { element = 1, shape };
  constexpr std::uint32_t axes = 1;
  constexpr std::uint32_t length = 1;

  const Message kind = Message(bytes).message(type);
  const Message tensor = kind.message(dense);
  Declaration declared{Message(bytes).bytes(name), {}, tensor.integer(element)};
  declared.notes = Message(bytes).all_bytes(notes);
  if (kind.has(sequence)) declared.container = "a sequence";
  declared.holds_maps = kind.message(sequence).message(element).has(map);
  if (kind.has(map)) declared.container = "a map";
  if (kind.has(opaque)) declared.container = "an opaque value";
  if (kind.has(sparse)) declared.container = "sparse";
  if (kind.has(optional)) declared.container = "an optional";
  if (!tensor.has(shape)) return declared;
  declared.shape.emplace();
  for (const std::string_view axis : tensor.message(shape).all_bytes(axes)) {
    declared.shape->push_back(Message(axis).has(length) ? std::max<std::int64_t>(Message(axis).integer(length), -1)
                                                        : -1);
  }
  return declared;
}

std::vector<Declaration> parse_declarations(const std::vector<std::string_view>& entries) {
  std::vector<Declaration> declarations(entries.size());
  std::ranges::transform(entries, declarations.begin(), parse_declaration);
  return declarations;
}

// Puts the nodes of a graph in order, and finds its captures. A chain may be far longer than the stack is deep.
class Sorter {
 public:
  explicit Sorter(GraphProto& graph) : graph_(graph), states_(graph.nodes.size()) {
    for (const Initializer& initializer : graph.initializers) define(initializer.name, stored);
    for (const Declaration& input : graph.inputs) define(input.name, given);
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      for (const std::string_view name : graph.nodes[index].outputs) define(name, index);
    }
    sorted_.reserve(graph.nodes.size());
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) reach(index);
    for (const Declaration& output : graph.outputs) source_of(output.name);
    graph.nodes = std::move(sorted_);
  }

 private:
  enum class State : std::uint8_t { unseen, open, done };
  // The sources of names that no node defines.
  static constexpr std::size_t given = ~std::size_t{0};
  static constexpr std::size_t stored = given - 1;

  void define(std::string_view name, std::size_t source) {
    const auto [entry, is_new] = sources_.try_emplace(name, source);
    if (!is_new && !name.empty() && !(entry->second == stored && source == given)) {
      throw FileError(message("the name \"", name, "\" is defined twice in one graph."));
    }
    entry->second = source;
  }

  std::size_t source_of(std::string_view name) {
    if (name.empty()) return given;
    const auto [entry, is_new] = sources_.try_emplace(name, given);
    if (is_new) graph_.captures.push_back(name);
    return entry->second;
  }

  void enter(std::size_t index) {
    if (index >= stored || states_[index] == State::done) return;
    const NodeProto& node = graph_.nodes[index];
    if (std::exchange(states_[index], State::open) == State::open) {
      throw FileError(message("node \"", node.name, "\" depends on itself: the graph has a cycle."));
    }
    Names& needs = path_.emplace_back(index, node.inputs).second;
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph)
        needs.insert(needs.end(), attribute.graph->captures.begin(), attribute.graph->captures.end());
    }
  }

  void reach(std::size_t root) {
    for (enter(root); !path_.empty();) {
      auto& [index, needs] = path_.back();
      if (needs.empty()) {
        states_[index] = State::done;
        sorted_.push_back(std::move(graph_.nodes[index]));
        path_.pop_back();
      } else {
        const std::string_view name = needs.back();
        needs.pop_back();
        enter(source_of(name));
      }
    }
  }

  GraphProto& graph_;
  std::unordered_map<std::string_view, std::size_t> sources_;
  std::vector<State> states_;
  std::vector<std::pair<std::size_t, Names>> path_;  // a node, and the names that are yet to be seen to
  std::vector<NodeProto> sorted_;
};

class Parser {
 public:
  GraphProto graph(const Message& proto, std::size_t depth) {
    enum : std::uint8_t { nodes = 1, initializers = 5, inputs = 11, outputs, sparse_initializers = 15, notes };
    if (depth > limits::nesting)
      throw FileError(message("its graphs are nested past the limit of ", limits::nesting, " levels."));
    GraphProto parsed;
    parsed.notes = listed(proto, notes);
    parsed.inputs = parse_declarations(listed(proto, inputs));
    parsed.outputs = parse_declarations(listed(proto, outputs));
    for (const bool is_sparse : {false, true}) {
      for (const std::string_view bytes : listed(proto, is_sparse ? sparse_initializers : initializers)) {
        parsed.initializers.push_back({tensor_name(bytes, is_sparse), bytes, is_sparse});
      }
    }
    add_nodes(parsed, listed(proto, nodes), depth);
    return parsed;
  }

  void add_function(ModelProto& model, const Message& proto) {
    enum : std::uint8_t { name = 1, inputs = 4, outputs, nodes = 7, opsets = 9, domain, defaults, overload = 13 };
    const auto [entry, is_new] =
        model.functions.try_emplace({domain_of(proto.bytes(domain)), proto.bytes(name), proto.bytes(overload)});
    if (!is_new) throw FileError(message("the function \"", proto.bytes(name), "\" is defined twice."));
    FunctionProto& function = entry->second;
    for (const std::string_view input : listed(proto, inputs)) function.body.inputs.push_back({input});
    for (const std::string_view output : listed(proto, outputs)) function.body.outputs.push_back({output});
    function.opsets = parse_opsets(listed(proto, opsets));
    function.defaults = attributes(listed(proto, defaults), 0);
    add_nodes(function.body, listed(proto, nodes), 0);
  }

  // A repeated field. Each entry takes far more memory once it is parsed than it may in the file.
  std::vector<std::string_view> listed(const Message& proto, std::uint32_t field) {
    std::vector<std::string_view> entries = proto.all_bytes(field);
    if ((entries_ += entries.size()) > limits::edges) {
      throw FileError(message("it is past the limit of ", limits::edges, " edges and attributes."));
    }
    return entries;
  }

 private:
  std::vector<AttributeProto> attributes(const std::vector<std::string_view>& entries, std::size_t depth) {
    enum : std::uint8_t { name = 1, subgraph = 6, reference = 21 };
    std::vector<AttributeProto> parsed;
    parsed.reserve(entries.size());
    for (const std::string_view entry : entries) {
      const Message proto(entry);
      parsed.push_back({proto.bytes(name), proto.bytes(reference), proto, nullptr});
      if (proto.has(subgraph))
        parsed.back().graph = std::make_shared<GraphProto>(graph(proto.message(subgraph), depth + 1));
    }
    return parsed;
  }

  void add_nodes(GraphProto& parsed, const std::vector<std::string_view>& entries, std::size_t depth) {
    enum : std::uint8_t { inputs = 1, outputs, name, op, settings, domain = 7, overload };
    if ((nodes_ += entries.size()) > limits::nodes)
      throw FileError(message("it is past the limit of ", limits::nodes, " nodes."));
    parsed.nodes.reserve(entries.size());
    for (const std::string_view entry : entries) {
      const Message proto(entry);
      NodeProto node{proto.bytes(name),
                     domain_of(proto.bytes(domain)),
                     proto.bytes(op),
                     proto.bytes(overload),
                     listed(proto, inputs),
                     listed(proto, outputs),
                     attributes(listed(proto, settings), depth)};
      if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs[0];
      if (node.outputs.size() > limits::outputs_of_a_node) {
        throw FileError(
            message("node \"", node.name, "\" is past the limit of ", limits::outputs_of_a_node, " outputs."));
      }
      parsed.nodes.push_back(std::move(node));
    }
    const Sorter sorter(parsed);
  }

  std::size_t nodes_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace

std::string_view note_in(const Notes& notes, std::string_view key) {
  enum : std::uint8_t { name = 1, text };
  for (const std::string_view note : notes) {
    if (Message(note).bytes(name) == key) return Message(note).bytes(text);
  }
  return {};
}

bool is_scalar(const Initializer& initializer) {
  constexpr std::uint32_t lengths = 1;
  return !initializer.is_sparse && Message(initializer.bytes).integers(lengths).empty();
}

ModelProto parse_model(std::string_view bytes) {
  enum : std::uint8_t { ir_version = 1, producer, producer_version, graph = 7, opsets, functions = 25 };
  constexpr std::uint32_t graph_values = 13;
  constexpr std::int64_t first_with_opsets = 3;

  const Message proto(bytes);
  if (!proto.has(graph)) throw FileError("it holds no graph, so it is truncated or is not an ONNX model.");
  Parser parser;
  ModelProto model;
  model.producer = proto.bytes(producer);
  model.producer_version = proto.bytes(producer_version);
  model.opsets = parse_opsets(parser.listed(proto, opsets));
  if (model.opsets.empty()) {
    if (proto.integer(ir_version) >= first_with_opsets)
      throw FileError("it names no opset, so it is truncated or damaged.");
    model.opsets[""] = 1;
  }
  model.graph = parser.graph(proto.message(graph), 0);
  model.values = parse_declarations(parser.listed(proto.message(graph), graph_values));
  for (const std::string_view function : parser.listed(proto, functions)) parser.add_function(model, Message(function));
  return model;
}

}  // namespace tapegrad::importer::onnx

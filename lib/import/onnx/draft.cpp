#include "import/onnx/draft.hpp"

#include "core/fail.hpp"
#include "core/no_destructor.hpp"
#include "import/graph/limits.hpp"

namespace tapegrad::importer::onnx {

Node named_as(const Node& site, Node::Kind kind) {
  Node node;
  node.kind = kind;
  node.name = site.name;
  node.op = site.op;
  return node;
}

void Draft::spend(std::size_t nodes, std::size_t edges) {
  if (outer_) return outer_->spend(nodes, edges);
  if ((nodes_ += nodes) > limits::nodes || (edges_ += edges) > limits::edges) {
    throw FileError(detail::message("it takes the model past the limit of ", limits::nodes, " nodes and ",
                                    limits::edges, " edges, with its calls inlined."));
  }
}

Wire Draft::add(Node node, const Wires& inputs) {
  spend(1, inputs.size() + (node.name.size() + node.op.size()) / (4 * sizeof(Edge)));
  node.inputs.reserve(inputs.size());
  for (const Wire& input : inputs) node.inputs.push_back(edge_of(input));
  graph_->nodes.push_back(std::move(node));
  return {this, {graph_->nodes.size() - 1, 0}};
}

Wire Draft::constant(Value value) {
  Node node = named_as({}, Node::Kind::constant);
  const auto dtype = value.tensor.defined() ? std::optional(value.tensor.dtype()) : std::nullopt;
  node.constant = std::move(value);
  Wire wire = add(std::move(node));
  wire.dtype = dtype;
  return wire;
}

Wire Draft::parameter(std::string name) {
  Node node = named_as({}, Node::Kind::parameter);
  node.name = std::move(name);
  const Wire wire = add(std::move(node));
  graph_->parameters.push_back(wire.edge.node);
  return wire;
}

Edge Draft::edge_of(const Wire& wire) {
  if (wire.draft == this) return wire.edge;
  if (wire.draft == nullptr) {
    static const detail::NoDestructor<Value> absent(std::make_shared<Absent>());
    return constant(*absent).edge;
  }
  const Edge outside = outer_->edge_of(wire);
  const auto [entry, is_new] = captures_->places.try_emplace({outside.node, outside.output}, captures_->wires.size());
  if (is_new) captures_->wires.push_back({outer_, outside});
  receive_captures();
  return {captured_[entry->second], 0};
}

void Draft::receive_captures() {
  while (captured_.size() < captures_->wires.size()) captured_.push_back(parameter().edge.node);
}

Wires Draft::write(const Writer& writer, const Wires& arguments) {
  Wires parameters = arguments;
  for (Wire& wire : parameters) wire = {this, parameter().edge, wire.hidden, {}, {}, wire.dtype};
  Wires results = writer(*this, parameters);
  for (const Wire& result : results) graph_->results.push_back(edge_of(result));
  return results;
}

Wires Draft::add_nested(const Node& site, Node::Kind kind, Wires inputs, Draft& first, Draft& second,
                        std::size_t outputs) {
  first.receive_captures();
  second.receive_captures();
  inputs.insert(inputs.end(), first.captures_->wires.begin(), first.captures_->wires.end());
  Node node = named_as(site, kind);
  node.bodies = {first.graph_, second.graph_};
  const Wire added = add(std::move(node), inputs);
  Wires results(outputs);
  for (std::size_t place = 0; place < outputs; ++place) results[place] = added.sibling(place);
  return results;
}

Wires Draft::branch(const Node& site, const Wire& condition, const Writer& chosen, const Writer& other) {
  Captures captures;
  Draft first(*this, captures);
  Draft second(*this, captures);
  const Wires a = first.write(chosen, {});
  const Wires b = second.write(other, {});
  if (a.size() != b.size())
    throw FileError(detail::message("its branches have ", a.size(), " and ", b.size(), " outputs."));
  Wires results = add_nested(site, Node::Kind::conditional, {condition}, first, second, a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    results[i].hidden = a[i].hidden != 0 ? a[i].hidden : b[i].hidden;
    results[i].dtype = a[i].dtype ? a[i].dtype : b[i].dtype;
  }
  return results;
}

Wires Draft::loop(const Node& site, const Wires& state, const Writer& condition, const Writer& body) {
  Captures captures;
  Draft test(*this, captures);
  Draft round(*this, captures);
  test.write(condition, state);
  const Wires next = round.write(body, state);
  // A capture is state that each round hands on unchanged, which costs nothing once the loop is inlined.
  for (const std::size_t parameter : round.captured_) round.graph_->results.push_back({parameter, 0});
  Wires results = add_nested(site, Node::Kind::loop, state, test, round, state.size());
  for (std::size_t i = 0; i < state.size(); ++i) {
    results[i].hidden = next.at(i).hidden;
    results[i].dtype = next[i].dtype;
  }
  return results;
}

}  // namespace tapegrad::importer::onnx

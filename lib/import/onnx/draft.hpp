// A neutral graph while it is being written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::onnx {

class Draft;

/// A value in a draft, with what is known of it before any call.
struct Wire {
  /// Null for an optional input that is left out.
  const Draft* draft = nullptr;
  Edge edge = {};
  /// The number of the file's type, if that is one of those in hidden_types.hpp.
  std::int64_t hidden = 0;
  /// The variable whose value it is.
  std::optional<std::size_t> variable = {};
  /// The file's type, if it is an input of the model or a stored tensor.
  std::optional<ElementType> stated = {};
  /// That of the tensor, or of the elements of a sequence.
  std::optional<DType> dtype = {};

  /// Another output of the same node.
  Wire sibling(std::size_t output) const { return {draft, {edge.node, output}}; }
};

using Wires = std::vector<Wire>;

/// Its nodes may use the wires of the drafts around it, which become further parameters.
class Draft {
 public:
  Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() = default;

  const std::shared_ptr<Graph>& graph() const { return graph_; }

  /// Counts work against the limits on a model, which all drafts within one another share.
  void spend(std::size_t nodes, std::size_t edges);

  /// These give the new node's first output.
  Wire add(Node node, const Wires& inputs = {});
  Wire constant(Value value);
  Wire parameter(std::string name = {});

  /// Writes a nested graph, from its parameters to its results.
  using Writer = std::function<Wires(Draft&, const Wires&)>;

  /// The results of `chosen` if `condition`, a scalar, is true, or else those of `other`. Messages name `site`.
  Wires branch(const Node& site, const Wire& condition, const Writer& chosen, const Writer& other);

  /// `state` once `body` has replaced it for as long as `condition` gives true. The condition must capture nothing.
  Wires loop(const Node& site, const Wires& state, const Writer& condition, const Writer& body);

 private:
  // The edges of the outer draft that the bodies of one node use.
  struct Captures {
    Wires wires;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> places;
  };

  Draft(Draft& outer, Captures& captures) : outer_(&outer), captures_(&captures) {}

  Edge edge_of(const Wire& wire);
  Wires write(const Writer& writer, const Wires& arguments);
  void receive_captures();
  Wires add_nested(const Node& site, Node::Kind kind, Wires inputs, Draft& first, Draft& second, std::size_t outputs);

  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  Draft* outer_ = nullptr;
  Captures* captures_ = nullptr;
  std::vector<std::size_t> captured_;  // the parameter for each
  std::size_t nodes_ = 0;
  std::size_t edges_ = 0;
};

/// A node with the name and the op of `site`, and nothing else of it.
Node named_as(const Node& site, Node::Kind kind = Node::Kind::op);

}  // namespace tapegrad::importer::onnx

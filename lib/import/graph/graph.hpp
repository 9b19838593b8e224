// The neutral graph into which a model file is parsed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/graph/element_type.hpp"
#include "import/graph/value.hpp"

struct tapegrad::detail::AttributesAccess {
  static auto& values(auto& attributes) { return attributes.values_; }
};

namespace tapegrad::importer {

struct Graph;

/// An output of a node of the same graph.
struct Edge {
  std::size_t node = 0;
  std::size_t output = 0;

  friend bool operator==(const Edge&, const Edge&) = default;
};

/// A derivative that the file gives for a node, in place of the node's own.
struct SavedGradient {
  /// A value that the rule uses: an edge of `graph`, which is the node's own or one that calls it, or else `constant`.
  struct Capture {
    const Graph* graph = nullptr;
    Edge edge = {};
    Value constant = {};
  };

  /// It takes a cotangent for each output of the node, and then the captures. It is empty if the file lacks it.
  std::shared_ptr<const Graph> rule;
  std::vector<Capture> captures;
  /// For each result of the rule, the input of the node whose gradient it is. The other inputs get none.
  std::vector<std::size_t> targets;
};

struct Node : OpAttributes {
  enum class Kind : std::uint8_t {
    op,           // whatever the dialect binds to `op`
    parameter,    // given by the caller, or else its input if it has one
    constant,     // `constant`
    identity,     // each input as the output at its place, differentiated by `gradient` if there is one
    call,         // bodies[0](inputs...)
    conditional,  // bodies[0](inputs[1...]) if inputs[0] is true, or else bodies[1]
    selection,    // bodies[inputs[0]](inputs[1...]), or the last body if there is no such
    loop,         // inputs = bodies[1](inputs...) while bodies[0](inputs...)
  };

  /// The attribute `name` as the file states it.
  ElementType element_type(std::string_view attribute, std::optional<ElementType> fallback = {}) const;

  auto& attributes() { return detail::AttributesAccess::values(*this); }
  const auto& attributes() const { return detail::AttributesAccess::values(*this); }

  Kind kind = Kind::op;
  std::string name;
  std::string op;
  std::vector<Edge> inputs;
  /// Nodes whose effects must come first.
  std::vector<std::size_t> after;
  Value constant;
  std::vector<std::shared_ptr<const Graph>> bodies;
  std::shared_ptr<const SavedGradient> gradient;
  /// Why it cannot run, if parsing found a reason. That matters only to a call that needs it.
  std::string obstacle;
};

/// A function, or a file's outermost graph. Nodes are in no particular order.
struct Graph {
  std::string name;
  std::vector<Node> nodes;
  std::vector<std::size_t> parameters;
  std::vector<Edge> results;
  /// Nodes that every call runs for their effects.
  std::vector<std::size_t> effects;
};

}  // namespace tapegrad::importer

// Each variable of a TensorFlow 1 loop is a ring of nodes:
//
//   Enter -> Merge -> Switch(LoopCond) -> the body -> NextIteration -> Merge
//                       `-> Exit
//
// Values that do not change come in by an Enter alone. The condition and the body are copied out by walking back from
// the Exits that are needed, so that variables which serve only a training graph stay behind.
#include <array>
#include <map>
#include <optional>
#include <unordered_map>

#include "core/fail.hpp"
#include "import/tensorflow/legacy_ops.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

// Thrown with the obstacle of a loop that cannot be rewritten.
struct Malformed {
  std::string obstacle;
};

// How many more loops enclose the predecessors of `node` than enclose its consumers.
int depth_change(const Node& node) { return is_op(node, "Exit") ? 1 : is_op(node, "Enter") ? -1 : 0; }

// The `LoopCond` that steers `node`, if that is a loop's `Switch`.
std::optional<std::size_t> condition_of(const Graph& graph, const Node& node) {
  if (!is_op(node, "Switch") || node.inputs.size() != 2) return std::nullopt;
  const std::size_t condition = node.inputs[1].node;
  return is_op(graph.nodes[condition], "LoopCond") ? std::optional(condition) : std::nullopt;
}

struct Ring {
  std::size_t enter;
  std::size_t next;
};

std::optional<Ring> ring_of(const Graph& graph, const Node& merge) {
  if (!is_op(merge, "Merge") || merge.inputs.size() != 2) return std::nullopt;
  Ring ring{merge.inputs[0].node, merge.inputs[1].node};
  if (is_op(graph.nodes[ring.next], "Enter")) std::swap(ring.enter, ring.next);
  const bool is_ring = is_op(graph.nodes[ring.enter], "Enter") && is_op(graph.nodes[ring.next], "NextIteration");
  return is_ring ? std::optional(ring) : std::nullopt;
}

void raise_loops(Graph& graph, std::span<const std::size_t> roots, int nesting, std::size_t& copies_left);

// One outermost loop of a graph.
class Frame {
 public:
  Frame(const Graph& graph, std::size_t condition, std::size_t& copies_left)
      : graph_(graph), condition_(condition), copies_left_(copies_left) {
    pending_.push_back({condition, test, 0});
  }

  // The place among the loop's values of the one that leaves by `exit`.
  std::size_t place_of_exit(std::size_t exit) {
    const std::size_t merge = graph_.nodes[graph_.nodes[exit].inputs[0].node].inputs[0].node;
    if (!ring_of(graph_, graph_.nodes[merge])) throw Malformed{"of a loop variable that has no Enter or NextIteration"};
    return place_of(merge);
  }

  Node to_loop(int nesting) {
    while (!pending_.empty()) {
      const Visit visit = pending_.back();
      pending_.pop_back();
      collect(visit);
    }
    Node loop;
    loop.kind = Node::Kind::loop;
    loop.op = "While";
    loop.name = graph_.nodes[condition_].name;
    for (const Carried& value : carried_) {
      loop.inputs.push_back({value.enter, 0});
      loop.after.push_back(value.enter);
    }
    for (const Part part : {test, step}) loop.bodies.push_back(body(part, nesting));
    return loop;
  }

 private:
  enum Part : std::uint8_t { test, step };

  struct Visit {
    std::size_t node;
    Part part;
    int depth;  // of loops inside this one
  };

  struct Carried {
    std::size_t source;  // the Merge, or the Enter of a value that does not change
    std::size_t enter;
    std::size_t next;
  };

  std::size_t place_of(std::size_t source) {
    const auto [found, is_new] = places_.try_emplace(source, carried_.size());
    if (is_new) {
      const Ring ring = ring_of(graph_, graph_.nodes[source]).value_or(Ring{source, source});
      if (graph_.nodes[ring.enter].inputs.size() != 1) throw Malformed{"of a loop whose Enter has not one input"};
      carried_.push_back({source, ring.enter, ring.next});
      if (ring.next != source) pending_.push_back({ring.next, step, 0});
    }
    return found->second;
  }

  void collect(const Visit& visit) {
    const Node& node = graph_.nodes[visit.node];
    if (visit.depth == 0 && (is_op(node, "Enter") || ring_of(graph_, node))) {
      place_of(visit.node);
      return;
    }
    if (!members_[visit.part].try_emplace(visit.node, visit.depth).second) return;
    const std::vector<std::size_t> earlier = predecessors(node);
    if (copies_left_ <= earlier.size()) throw Malformed{"of loops that share too many nodes"};
    copies_left_ -= earlier.size() + 1;
    if (condition_of(graph_, node) == condition_) {
      if (visit.part == test) throw Malformed{"of a loop whose condition depends on its body"};
      return pending_.push_back({node.inputs[0].node, step, 0});
    }
    for (const std::size_t index : earlier) pending_.push_back({index, visit.part, visit.depth + depth_change(node)});
  }

  std::shared_ptr<const Graph> body(Part part, int nesting) {
    auto body = std::make_shared<Graph>();
    body->name = graph_.nodes[condition_].name + (part == test ? "/condition" : "/body");
    std::unordered_map<std::size_t, std::size_t> local;
    for (const Carried& value : carried_) local[value.source] = add_parameter(*body, graph_.nodes[value.source].name);
    std::size_t count = carried_.size();
    for (const auto& [index, depth] : members_[part]) local[index] = count++;

    for (const auto& [index, depth] : members_[part]) {
      Node& node = body->nodes.emplace_back(graph_.nodes[index]);
      if (condition_of(graph_, node) == condition_) {
        make_identity(node, {node.inputs[0], node.inputs[0]});
        node.after.clear();
      } else if (index == condition_ || (depth == 0 && is_op(node, "NextIteration"))) {
        make_identity(node, node.inputs);
      } else if (node.kind == Node::Kind::parameter) {
        obstruct(node, "in a loop, without an Enter");
      }
      for (Edge& input : node.inputs) input.node = local.at(input.node);
      for (std::size_t& earlier : node.after) earlier = local.at(earlier);
    }

    if (part == test) {
      body->effects = {local.at(condition_)};
    } else {
      for (const Carried& value : carried_) body->effects.push_back(local.at(value.next));
    }
    for (const std::size_t index : body->effects) body->results.push_back({index, 0});
    raise_loops(*body, body->effects, nesting + 1, copies_left_);
    raise_conditionals(*body, body->effects);
    return body;
  }

  const Graph& graph_;
  std::size_t condition_;
  std::size_t& copies_left_;
  std::vector<Visit> pending_;
  std::array<std::map<std::size_t, int>, 2> members_;
  std::vector<Carried> carried_;
  std::unordered_map<std::size_t, std::size_t> places_;
};

// A node is in a loop if an Enter leads to it with no Exit in between.
void obstruct_roots_in_loops(Graph& graph, std::span<const std::size_t> roots) {
  std::vector<std::vector<std::size_t>> consumers(graph.nodes.size());
  std::vector<std::size_t> pending;
  std::vector<bool> inside(graph.nodes.size());
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const std::size_t earlier : predecessors(graph.nodes[index])) consumers[earlier].push_back(index);
    if (is_op(graph.nodes[index], "Enter")) pending.push_back(index);
  }
  while (!pending.empty()) {
    const std::size_t index = pending.back();
    pending.pop_back();
    if (inside[index] || is_op(graph.nodes[index], "Exit")) continue;
    inside[index] = true;
    pending.insert(pending.end(), consumers[index].begin(), consumers[index].end());
  }
  for (const std::size_t root : roots) {
    if (inside[root]) obstruct(graph.nodes[root], inside_a_loop);
  }
}

constexpr int unreached = -1;

// How many loops enclose the consumers of each node that `roots` depend on.
std::vector<int> depths(const Graph& graph, std::span<const std::size_t> roots) {
  std::vector<int> depth(graph.nodes.size(), unreached);
  std::vector<std::size_t> pending(roots.begin(), roots.end());
  for (const std::size_t root : roots) depth[root] = 0;
  while (!pending.empty()) {
    const Node& node = graph.nodes[pending.back()];
    const int inner = depth[pending.back()] + depth_change(node);
    pending.pop_back();
    for (const std::size_t earlier : predecessors(node)) {
      if (inner < 0 || depth[earlier] != unreached) continue;
      depth[earlier] = inner;
      pending.push_back(earlier);
    }
  }
  return depth;
}

void raise_loops(Graph& graph, std::span<const std::size_t> roots, int nesting, std::size_t& copies_left) {
  obstruct_roots_in_loops(graph, roots);
  const std::vector<int> depth = depths(graph, roots);
  std::map<std::size_t, std::vector<std::size_t>> exits_by_condition;
  for (std::size_t index = 0; index < depth.size(); ++index) {
    Node& node = graph.nodes[index];
    if (depth[index] != 0 || !is_op(node, "Exit")) continue;
    const auto condition =
        node.inputs.size() == 1 ? condition_of(graph, graph.nodes[node.inputs[0].node]) : std::nullopt;
    if (condition) {
      exits_by_condition[*condition].push_back(index);
    } else {
      obstruct(node, "that does not follow a loop's Switch");
    }
  }

  for (const auto& [condition, exits] : exits_by_condition) {
    try {
      if (nesting == legacy_nesting_limit) {
        throw Malformed{detail::message("of loops nested deeper than the limit of ", legacy_nesting_limit)};
      }
      Frame frame(graph, condition, copies_left);
      std::vector<std::size_t> places;
      for (const std::size_t exit : exits) places.push_back(frame.place_of_exit(exit));
      graph.nodes.push_back(frame.to_loop(nesting));
      for (std::size_t i = 0; i < exits.size(); ++i) {
        make_identity(graph.nodes[exits[i]], {{graph.nodes.size() - 1, places[i]}});
        graph.nodes[exits[i]].after.clear();
      }
    } catch (const Malformed& malformed) {
      for (const std::size_t exit : exits) obstruct(graph.nodes[exit], malformed.obstacle);
    }
  }

  for (std::size_t index = 0; index < depth.size(); ++index) {
    Node& node = graph.nodes[index];
    if (depth[index] == 1 && is_op(node, "Enter")) {
      make_identity(node, node.inputs);
    } else if (is_op(node, "Enter") || is_op(node, "NextIteration") ||
               (depth[index] > 0 && !predecessors(node).empty())) {
      obstruct(node, inside_a_loop);
    }
  }
}

}  // namespace

void raise_loops(Graph& graph, std::span<const std::size_t> roots) {
  // A node is copied once for each loop around it, and twice only if both a condition and a body use it.
  std::size_t copies_left = 1 << 20;
  for (const Node& node : graph.nodes) copies_left += 8 * (1 + node.inputs.size() + node.after.size());
  raise_loops(graph, roots, 0, copies_left);
}

}  // namespace tapegrad::importer::tensorflow

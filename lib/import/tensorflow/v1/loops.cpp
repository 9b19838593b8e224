// Each variable of a TensorFlow 1 loop is a ring of nodes:
//
//   Enter -> Merge -> Switch(LoopCond) -> the body -> NextIteration -> Merge
//                       `-> Exit
//
// Values that do not change come in by an Enter alone. The condition and the body are copied out by walking back from
// the Exits that are needed, so that variables which serve only a training graph stay behind.
//
// What does not wait for a Switch is the head of a round, and runs before each test, the last included. If the body
// uses any of it, the head runs once before the loop and again after each body, and its results are carried.
#include <array>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "import/tensorflow/v1/ops.hpp"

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

// How many more conditionals are open at the outputs of `node` than at its inputs.
int level_change(const Graph& graph, const Node& node) {
  if (is_op(node, "Switch")) return condition_of(graph, node) ? 0 : 1;
  return is_op(node, "Merge") && !ring_of(graph, node) ? -1 : 0;
}

// Such a read is not in the file. It stands for part of the node that uses it, and stays with that.
bool reads_a_reference(const Graph& graph, const Node& node) {
  return node.op == "ReadVariableOp" && !node.inputs.empty() && graph.nodes[node.inputs[0].node].op.starts_with("Ref");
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

  // The nodes to append to the graph, of which the last is the loop.
  std::vector<Node> to_loop(int nesting) {
    collect_pending();
    find_shared();
    if (!shared_.empty()) {
      members_[step].clear();
      for (const Carried& value : carried_) pending_.push_back({value.next, step, 0});
      collect_pending();
    }
    Node loop = node_of(Node::Kind::loop);
    for (const Carried& value : carried_) {
      loop.inputs.push_back({value.enter, 0});
      loop.after.push_back(value.enter);
    }
    Graph round = body(step);
    const std::shared_ptr<const Graph> head = raised(body(test), nesting);
    if (shared_.empty()) {
      loop.bodies = {head, raised(std::move(round), nesting)};
      return {std::move(loop)};
    }

    Node first = node_of(Node::Kind::call);
    first.bodies = {head};
    Node next = first;
    first.inputs = loop.inputs;
    next.inputs = round.results;
    for (std::size_t result = 0; result < head->results.size(); ++result) {
      loop.inputs.push_back({graph_.nodes.size(), result});
      round.results.push_back({round.nodes.size(), result});
    }
    round.effects.push_back(round.nodes.size());
    round.nodes.push_back(std::move(next));
    Graph verdict;
    while (verdict.parameters.size() < loop.inputs.size()) add_parameter(verdict, loop.name);
    verdict.results = {{carried_.size(), 0}};
    loop.bodies = {raised(std::move(verdict), nesting), raised(std::move(round), nesting)};
    return {std::move(first), std::move(loop)};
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

  void collect_pending() {
    while (!pending_.empty()) {
      const Visit visit = pending_.back();
      pending_.pop_back();
      collect(visit);
    }
  }

  void collect(const Visit& visit) {
    const Node& node = graph_.nodes[visit.node];
    if (visit.depth == 0 && (is_op(node, "Enter") || ring_of(graph_, node))) {
      place_of(visit.node);
      return;
    }
    if (visit.part == step && shared_.contains(visit.node)) return pending_.push_back({visit.node, test, 0});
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

  // Finds the nodes of the body that belong to the head, and have a value in every round.
  void find_shared() {
    // A node's level is the number of open conditionals around its outputs, or else `late` if it waits for the test.
    constexpr int late = legacy_nesting_limit + 1;
    std::unordered_multimap<std::size_t, std::size_t> consumers;
    std::unordered_map<std::size_t, int> levels;
    std::vector<std::pair<std::size_t, int>> pending;
    for (const auto& [index, depth] : members_[step]) {
      const Node& node = graph_.nodes[index];
      for (const std::size_t earlier : predecessors(node)) consumers.emplace(earlier, index);
      const bool is_late = condition_of(graph_, node) == condition_ || (depth == 0 && is_op(node, "NextIteration"));
      pending.emplace_back(index, is_late ? late : 0);
    }
    while (!pending.empty()) {
      auto [index, level] = pending.back();
      pending.pop_back();
      if (level != late) level += level_change(graph_, graph_.nodes[index]);
      if (level <= levels[index]) continue;
      levels[index] = level;
      for (auto [at, end] = consumers.equal_range(index); at != end; ++at) pending.emplace_back(at->second, level);
    }
    for (const auto& [index, depth] : members_[step]) {
      if (depth == 0 && levels[index] == 0 && !reads_a_reference(graph_, graph_.nodes[index])) shared_.insert(index);
    }
  }

  Node node_of(Node::Kind kind) const {
    Node node;
    node.kind = kind;
    node.op = "While";
    node.name = graph_.nodes[condition_].name;
    return node;
  }

  // The body takes the head's results after the loop's values. It comes first, and so decides what they are.
  Graph body(Part part) {
    Graph body;
    body.name = graph_.nodes[condition_].name + (part == test ? "/condition" : "/body");
    std::unordered_map<std::size_t, std::size_t> local;
    for (const Carried& value : carried_) local[value.source] = add_parameter(body, graph_.nodes[value.source].name);
    for (const auto& [index, depth] : members_[part]) {
      local[index] = body.nodes.size();
      body.nodes.emplace_back();
    }
    const auto is_from_head = [&](std::size_t index) { return part == step && shared_.contains(index); };
    if (part == step && !shared_.empty()) add_parameter(body, graph_.nodes[condition_].name);

    for (const auto& [index, depth] : members_[part]) {
      Node node = graph_.nodes[index];
      if (condition_of(graph_, node) == condition_) {
        make_identity(node, {node.inputs[0], node.inputs[0]});
        node.after.clear();
      } else if (index == condition_ || (depth == 0 && is_op(node, "NextIteration"))) {
        make_identity(node, node.inputs);
      } else if (node.kind == Node::Kind::parameter) {
        obstruct(node, "in a loop, without an Enter");
      }
      for (Edge& input : node.inputs) {
        if (is_from_head(input.node)) {
          handed_.push_back(input);
          input = {add_parameter(body, graph_.nodes[input.node].name), 0};
        } else {
          input.node = local.at(input.node);
        }
      }
      std::erase_if(node.after, is_from_head);
      for (std::size_t& earlier : node.after) earlier = local.at(earlier);
      body.nodes[local.at(index)] = std::move(node);
    }

    if (part == test) {
      body.effects = {local.at(condition_)};
    } else {
      for (const Carried& value : carried_) body.effects.push_back(local.at(value.next));
    }
    for (const std::size_t index : body.effects) body.results.push_back({index, 0});
    if (part == step) return body;
    for (const Edge& edge : handed_) body.results.push_back({local.at(edge.node), edge.output});
    for (const auto& [index, depth] : members_[test]) {
      if (shared_.contains(index)) body.effects.push_back(local.at(index));
    }
    return body;
  }

  std::shared_ptr<const Graph> raised(Graph body, int nesting) {
    raise_loops(body, body.effects, nesting + 1, copies_left_);
    raise_conditionals(body, body.effects);
    return std::make_shared<Graph>(std::move(body));
  }

  const Graph& graph_;
  std::size_t condition_;
  std::size_t& copies_left_;
  std::vector<Visit> pending_;
  std::array<std::map<std::size_t, int>, 2> members_;
  std::vector<Carried> carried_;
  std::unordered_map<std::size_t, std::size_t> places_;
  std::unordered_set<std::size_t> shared_;
  std::vector<Edge> handed_;  // from the head to the body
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
      for (Node& node : frame.to_loop(nesting)) graph.nodes.push_back(std::move(node));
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
  // A node is copied once for each loop around it, or up to three times if both a condition and a body use it.
  std::size_t copies_left = 1 << 20;
  for (const Node& node : graph.nodes) copies_left += 8 * (1 + node.inputs.size() + node.after.size());
  raise_loops(graph, roots, 0, copies_left);
}

}  // namespace tapegrad::importer::tensorflow

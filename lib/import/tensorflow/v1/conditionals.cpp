// In TensorFlow 1, a Switch gives its value at one of two outputs, whatever depends on the other does not run, and a
// Merge takes the input that has a value. So each node belongs to a branch, in a tree of them.
//
// The nodes under one predicate cannot simply become one conditional: a Merge may feed a later Switch on the same
// predicate, as Keras's learning phase does, and a saved gradient uses the inside of a branch after its Merge. They are
// cut into stages, a conditional each, and a stage hands later ones what they use of it as extra results. Innermost
// branches go first, and the conditionals that they become are plain nodes to the branches around them.
#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>

#include <tapegrad/ops/factories.hpp>

#include "core/fail.hpp"
#include "import/tensorflow/v1/ops.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

// The nodes that `roots` depend on, each after its predecessors. A cycle is the planner's to report.
std::optional<std::vector<std::size_t>> in_order(const Graph& graph, std::span<const std::size_t> roots) {
  enum class Mark : std::uint8_t { unseen, open, done };
  std::vector<Mark> marks(graph.nodes.size());
  std::vector<std::size_t> order;
  for (std::vector pending(roots.begin(), roots.end()); !pending.empty();) {
    const std::size_t index = pending.back();
    if (marks[index] != Mark::unseen) {
      if (std::exchange(marks[index], Mark::done) == Mark::open) order.push_back(index);
      pending.pop_back();
      continue;
    }
    marks[index] = Mark::open;
    for (const std::size_t earlier : predecessors(graph.nodes[index])) {
      if (marks[earlier] == Mark::open) return std::nullopt;
      pending.push_back(earlier);
    }
  }
  return order;
}

// A predicate, tested in the branch `parent`.
struct Fork {
  std::size_t parent = 0;
  Edge predicate = {};
  int depth = 0;
};

// A branch is twice the number of its fork, plus one if it is the true one. Fork 0 stands for the outside.
constexpr std::size_t fork_of(std::size_t branch) { return branch / 2; }
constexpr std::size_t side_of(std::size_t branch) { return branch % 2; }

struct Place {
  std::size_t branch = 0;
  std::size_t opens = 0;    // the fork of a Switch
  std::size_t closes = 0;   // the fork of a Merge
  bool is_trigger = false;  // a ControlTrigger, which waits for nodes of any branch, whether they run or not
};

// A conditional in the making. Its edges and nodes are those of the outer graph, and its arrays go by side.
struct Stage {
  std::size_t node = 0;
  std::size_t fork = 0;
  std::array<std::vector<std::size_t>, 2> members = {};
  std::array<std::vector<std::size_t>, 2> effects = {};
  std::array<std::vector<Edge>, 2> results = {};

  Edge add_result(Edge if_false, Edge if_true) {
    results[0].push_back(if_false);
    results[1].push_back(if_true);
    return {node, results[0].size() - 1};
  }
};

class Raiser {
 public:
  Raiser(Graph& graph, std::span<const std::size_t> roots)
      : graph_(graph), roots_(roots), places_(graph.nodes.size()) {}

  void run() {
    const auto order = in_order(graph_, roots_);
    if (!order) return;
    for (const std::size_t index : *order) locate(index);
    for (const std::size_t root : roots_) {
      if (places_[root].branch != 0 || places_[root].opens != 0) give_up(root, inside_a_branch);
    }
    const int deepest = std::ranges::max(forks_, {}, &Fork::depth).depth;
    if (deepest > 0) numbers_ = {add_number(0), add_number(1)};
    for (int depth = deepest; depth > 0; --depth) collapse(depth);
  }

 private:
  int depth_of(std::size_t branch) const { return forks_[fork_of(branch)].depth; }

  std::size_t branch_of(Edge edge) const {
    const Place& place = places_[edge.node];
    return place.opens != 0 ? 2 * place.opens + (edge.output != 0 ? 1 : 0) : place.branch;
  }

  // The inner of two branches, unless neither is in the other.
  std::optional<std::size_t> inner_of(std::size_t a, std::size_t b) const {
    if (depth_of(a) < depth_of(b)) std::swap(a, b);
    std::size_t around = a;
    while (depth_of(around) > depth_of(b)) around = forks_[fork_of(around)].parent;
    return around == b ? std::optional(a) : std::nullopt;
  }

  // The edge that `edge` merely repeats.
  Edge origin_of(Edge edge) const {
    const auto found = origins_.find(edge.node);
    return found != origins_.end() && edge.output == 0 ? found->second : edge;
  }

  void give_up(std::size_t index, std::string reason) {
    obstruct(graph_.nodes[index], std::move(reason));
    places_[index] = {};
  }

  std::size_t add_node(Node node, std::size_t branch) {
    graph_.nodes.push_back(std::move(node));
    places_.push_back({.branch = branch});
    return places_.size() - 1;
  }

  Edge add_number(int number) {
    Node node;
    node.kind = Node::Kind::constant;
    node.constant = tensor(number);
    return {add_node(std::move(node), 0), 0};
  }

  void locate(std::size_t index) {
    const Node& node = graph_.nodes[index];
    if (is_op(node, "Merge")) return locate_merge(index);
    if (is_op(node, "ControlTrigger") && node.inputs.empty()) {
      places_[index].is_trigger = true;
      return make_identity(graph_.nodes[index], {});
    }
    if (node.kind == Node::Kind::parameter && node.inputs.empty()) return graph_.nodes[index].after.clear();
    std::optional<std::size_t> branch = 0;
    for (const Edge& input : node.inputs) branch = branch ? inner_of(*branch, branch_of(input)) : branch;
    for (const std::size_t earlier : node.after) branch = branch ? inner_of(*branch, places_[earlier].branch) : branch;
    if (!branch) return give_up(index, "on values from unrelated branches of conditionals");
    places_[index].branch = *branch;
    if (is_op(node, "Switch")) return locate_switch(index);
    if (node.kind == Node::Kind::identity && node.inputs.size() == 1) origins_[index] = origin_of(node.inputs[0]);
  }

  void locate_switch(std::size_t index) {
    Node& node = graph_.nodes[index];
    Place& place = places_[index];
    if (node.inputs.size() != 2) return give_up(index, "without both a value and a predicate");
    if (depth_of(place.branch) == legacy_nesting_limit) {
      unmatched_merge_ = detail::message("of conditionals nested deeper than the limit of ", legacy_nesting_limit);
      return give_up(index, unmatched_merge_);
    }
    const Edge predicate = origin_of(node.inputs[1]);
    const auto [found, is_new] =
        fork_numbers_.try_emplace({place.branch, predicate.node, predicate.output}, forks_.size());
    if (is_new) forks_.push_back({place.branch, predicate, depth_of(place.branch) + 1});
    place.opens = found->second;
    node.after.push_back(node.inputs[1].node);
    make_identity(node, {node.inputs[0], node.inputs[0]});
  }

  void locate_merge(std::size_t index) {
    const Node& node = graph_.nodes[index];
    if (node.inputs.size() != 2 || (branch_of(node.inputs[0]) ^ branch_of(node.inputs[1])) != 1) {
      return give_up(index, unmatched_merge_);
    }
    const std::size_t fork = fork_of(branch_of(node.inputs[0]));
    const std::size_t parent = forks_[fork].parent;
    for (const std::size_t earlier : node.after) {
      const std::size_t branch = places_[earlier].branch;
      if (fork_of(branch) != fork && inner_of(parent, branch) != parent) {
        return give_up(index, "that waits for a branch of another conditional");
      }
    }
    places_[index] = {.branch = parent, .closes = fork};
  }

  // Turns the branches at `depth` into conditionals.
  void collapse(int depth) {
    const auto order = in_order(graph_, roots_);
    if (!order) return;
    // A stage is the nodes of a fork with as many Merges of this depth on the longest way to a root.
    std::vector<std::size_t> merges_ahead(graph_.nodes.size());
    std::map<std::pair<std::size_t, std::size_t>, Stage> stages;
    stage_of_.assign(graph_.nodes.size(), nullptr);
    for (auto index = order->rbegin(); index != order->rend(); ++index) {
      const Place place = places_[*index];
      const bool is_merge = forks_[place.closes].depth == depth;
      const std::size_t ahead = merges_ahead[*index] + (is_merge || place.is_trigger ? 1 : 0);
      for (const std::size_t earlier : predecessors(graph_.nodes[*index])) {
        merges_ahead[earlier] = std::max(merges_ahead[earlier], ahead);
      }
      if (!is_merge && depth_of(place.branch) != depth) continue;
      const std::size_t fork = is_merge ? place.closes : fork_of(place.branch);
      const auto [found, is_new] = stages.try_emplace({fork, ahead}, Stage{.fork = fork});
      if (is_new) found->second.node = add_conditional(fork, graph_.nodes[*index].name);
      stage_of_[*index] = &found->second;
    }
    stage_of_.resize(graph_.nodes.size());

    for (const std::size_t index : *order) {
      Stage* stage = stage_of_[index];
      if (places_[index].is_trigger) {
        for (std::size_t& earlier : graph_.nodes[index].after) earlier = awaited(earlier);
      } else if (stage != nullptr && places_[index].closes == stage->fork) {
        take_merge(index, *stage);
      } else if (stage != nullptr) {
        take_member(index, *stage);
      }
    }
    for (const auto& [key, stage] : stages) build(stage);
  }

  std::size_t add_conditional(std::size_t fork, const std::string& name) {
    Node node;
    node.kind = Node::Kind::conditional;
    node.name = name;
    node.op = "If";
    node.attributes()["needs_scalar"] = true;  // If itself takes [false] for true
    node.inputs = {forks_[fork].predicate};
    return add_node(std::move(node), forks_[fork].parent);
  }

  // `edge` as `stage` can reach it.
  Edge handed_on(Edge edge, const Stage& stage) {
    Stage* source = stage_of_[edge.node];
    if (source == nullptr || source == &stage) return edge;
    const bool is_true = side_of(places_[edge.node].branch) == 1;
    return source->add_result(is_true ? numbers_[0] : edge, is_true ? edge : numbers_[0]);
  }

  // The node to wait for instead of `index` from outside its stage.
  std::size_t awaited(std::size_t index) {
    Stage* source = stage_of_[index];
    if (source == nullptr) return index;
    source->effects[side_of(places_[index].branch)].push_back(index);
    return source->node;
  }

  void take_member(std::size_t index, Stage& stage) {
    Node& node = graph_.nodes[index];
    stage.members[side_of(places_[index].branch)].push_back(index);
    for (Edge& input : node.inputs) input = handed_on(input, stage);
    std::erase_if(node.after, [&](std::size_t earlier) {
      if (stage_of_[earlier] == &stage) return false;
      graph_.nodes[stage.node].after.push_back(awaited(earlier));
      return true;
    });
  }

  // The Merge stays outside, and gives the value and the number of the input that had one.
  void take_merge(std::size_t index, Stage& stage) {
    Node& merge = graph_.nodes[index];
    const std::size_t if_true = side_of(branch_of(merge.inputs[1]));
    const Edge value = handed_on(merge.inputs[1 - if_true], stage);
    make_identity(merge, {stage.add_result(value, handed_on(merge.inputs[if_true], stage)),
                          stage.add_result(numbers_[1 - if_true], numbers_[if_true])});
    for (std::size_t& earlier : merge.after) earlier = awaited(earlier);
    stage_of_[index] = nullptr;
  }

  void build(const Stage& stage) {
    Node& conditional = graph_.nodes[stage.node];
    const std::array bodies{std::make_shared<Graph>(), std::make_shared<Graph>()};
    std::unordered_map<std::size_t, std::size_t> local;
    for (const std::size_t side : {0U, 1U}) {
      for (const std::size_t index : stage.members[side]) {
        local[index] = bodies[side]->nodes.size();
        bodies[side]->nodes.emplace_back();
      }
    }

    std::map<std::pair<std::size_t, std::size_t>, std::size_t> captured;
    const auto inner = [&](Edge edge, std::size_t side) -> Edge {
      if (stage_of_[edge.node] == &stage) return {local.at(edge.node), edge.output};
      const auto [found, is_new] = captured.try_emplace({edge.node, edge.output}, captured.size());
      if (is_new) {
        conditional.inputs.push_back(edge);
        conditional.after.push_back(edge.node);
        for (const auto& body : bodies) add_parameter(*body, graph_.nodes[edge.node].name);
      }
      return {bodies[side]->parameters[found->second], 0};
    };

    for (const std::size_t side : {1U, 0U}) {
      Graph& body = *bodies[side];
      body.name = conditional.name + (side == 1 ? "/true" : "/false");
      for (const std::size_t index : stage.members[side]) {
        Node node = graph_.nodes[index];
        obstruct(graph_.nodes[index], inside_a_branch);
        for (Edge& input : node.inputs) input = inner(input, side);
        for (std::size_t& earlier : node.after) earlier = local.at(earlier);
        body.nodes[local.at(index)] = std::move(node);
      }
      for (const std::size_t index : stage.effects[side]) body.effects.push_back(local.at(index));
      for (const Edge& result : stage.results[side]) {
        body.results.push_back(inner(result, side));
        body.effects.push_back(body.results.back().node);
      }
      conditional.bodies.push_back(bodies[side]);
    }
  }

  Graph& graph_;
  std::span<const std::size_t> roots_;
  std::vector<Place> places_;
  std::vector<Fork> forks_{Fork{}};
  std::map<std::tuple<std::size_t, std::size_t, std::size_t>, std::size_t> fork_numbers_;
  std::unordered_map<std::size_t, Edge> origins_;
  std::array<Edge, 2> numbers_;  // constants 0 and 1
  std::vector<Stage*> stage_of_;
  std::string unmatched_merge_ = "of anything but the two branches of one conditional";
};

}  // namespace

void raise_conditionals(Graph& graph, std::span<const std::size_t> roots) { Raiser(graph, roots).run(); }

}  // namespace tapegrad::importer::tensorflow

#include <algorithm>
#include <map>
#include <utility>

#include "core/fail.hpp"
#include "import/graph/limits.hpp"
#include "import/passes/program.hpp"
#include "import/passes/repeats.hpp"

namespace tapegrad::importer {
namespace {

using Slots = std::vector<Slot>;

template <class... Pieces>
[[noreturn]] void refuse(const Node& node, const Pieces&... pieces) {
  throw FileError(detail::message("node \"", node.name, "\" ", pieces...));
}

std::vector<Use> uses_of(std::span<const Slot> slots) {
  std::vector<Use> uses;
  for (const Slot slot : slots) uses.push_back({slot});
  return uses;
}

// Whether a loop's body hands its parameter at `place` on unchanged.
bool is_invariant(const Graph& body, std::size_t place) {
  Edge edge = body.results[place];
  for (std::size_t hops = 0; hops < limits::nesting; ++hops) {
    const Node& node = body.nodes[edge.node];
    if (node.kind != Node::Kind::identity || node.gradient || edge.output >= node.inputs.size()) break;
    edge = node.inputs[edge.output];
  }
  return edge == Edge{body.parameters[place], 0};
}

// One use of a graph: a call of a function, or the outermost graph itself.
struct Scope {
  struct Expansion {
    enum class State : std::uint8_t { unseen, open, done } state = State::unseen;
    Slots slots;
    Step* step = nullptr;  // if set, its outputs are the node's, and get slots when they are first used
  };

  Scope(const Graph& used, Scope* around)
      : graph(used), caller(around), depth(around ? around->depth + 1 : 0), nodes(used.nodes.size()) {}

  const Slot* fed(Edge edge) const {
    const auto found = feeds.find({edge.node, edge.output});
    return found == feeds.end() ? nullptr : &found->second;
  }

  const Graph& graph;
  Scope* caller;
  std::size_t depth;
  std::vector<Expansion> nodes;
  std::map<std::pair<std::size_t, std::size_t>, Slot> feeds;
};

class Inliner {
 public:
  explicit Inliner(const Dialect& dialect) : dialect_(dialect) {}

  Program run(const Graph& graph, const Cut& cut) && {
    Scope scope(graph, nullptr);
    for (const Edge& feed : cut.feeds) {
      program_.parameters.push_back(new_slot());
      scope.feeds[{feed.node, feed.output}] = program_.parameters.back();
    }
    program_.body.results = uses_of(evaluate(scope, cut.fetches, cut.effects));
    return std::move(program_);
  }

 private:
  using State = Scope::Expansion::State;

  Slot new_slot() { return static_cast<Slot>(program_.slot_count++); }

  Slots evaluate(Scope& scope, const std::vector<Edge>& results, const std::vector<std::size_t>& effects) {
    for (const Edge& result : results) {
      if (!scope.fed(result)) reach(scope, result.node);
    }
    for (const std::size_t effect : effects) reach(scope, effect);
    return slots_of(scope, results);
  }

  // Expands `root` after all that it depends on. A chain of nodes may be far longer than the stack is deep.
  void reach(Scope& scope, std::size_t root) {
    std::vector<std::pair<std::size_t, std::size_t>> path;  // a node, and how many of its predecessors are seen to
    const auto enter = [&](std::size_t index) {
      State& state = scope.nodes[index].state;
      if (state == State::open) refuse(scope.graph.nodes[index], "depends on itself: the graph has a cycle.");
      if (state == State::done) return;
      state = State::open;
      path.emplace_back(index, 0);
    };
    for (enter(root); !path.empty();) {
      const auto [index, next] = path.back();
      ++path.back().second;
      const Node& node = scope.graph.nodes[index];
      if (next < node.inputs.size()) {
        if (!scope.fed(node.inputs[next]) && !closes_unsupported_loop(scope, node, next)) enter(node.inputs[next].node);
      } else if (next - node.inputs.size() < node.after.size()) {
        enter(node.after[next - node.inputs.size()]);
      } else {
        expand(scope, node, scope.nodes[index]);
        scope.nodes[index].state = State::done;
        path.pop_back();
      }
    }
  }

  // A node with an obstacle never runs, and may be part of a loop that its format could not give as one.
  static bool closes_unsupported_loop(const Scope& scope, const Node& node, std::size_t input) {
    return !node.obstacle.empty() && scope.nodes[node.inputs[input].node].state == State::open;
  }

  Slot slot_of(Scope& scope, Edge edge) {
    if (const Slot* slot = scope.fed(edge)) return *slot;
    Scope::Expansion& expansion = scope.nodes[edge.node];
    const Node& node = scope.graph.nodes[edge.node];
    if (edge.output >= (expansion.step ? limits::outputs_of_a_node : expansion.slots.size())) {
      refuse(node, "has no output ", edge.output, ".");
    }
    if (!expansion.step) return expansion.slots[edge.output];
    Slots& outputs = expansion.step->outputs;
    if (edge.output >= outputs.size()) {
      spend(node, 0, edge.output - outputs.size());
      outputs.resize(edge.output + 1, no_slot);
    }
    if (outputs[edge.output] == no_slot) outputs[edge.output] = new_slot();
    return outputs[edge.output];
  }

  Slots slots_of(Scope& scope, const std::vector<Edge>& edges) {
    Slots slots;
    for (const Edge& edge : edges) {
      if (scope.fed(edge) || scope.nodes[edge.node].state == State::done) slots.push_back(slot_of(scope, edge));
    }
    return slots;
  }

  void spend(const Node& node, std::size_t nodes, std::size_t edges) {
    if ((nodes_ += nodes) > limits::nodes || (edges_ += edges) > limits::edges) {
      refuse(node, "takes the signature past the limit of ", limits::nodes, " nodes and ", limits::edges,
             " edges, with its calls inlined.");
    }
  }

  void expand(Scope& scope, const Node& node, Scope::Expansion& expansion) {
    spend(node, 0, node.inputs.size() + node.after.size());
    const Slots inputs = slots_of(scope, node.inputs);
    if (!node.obstacle.empty()) {
      expansion.step = &append(Step::Kind::unsupported, node, inputs);
      return;
    }
    switch (node.kind) {
      case Node::Kind::op:
        expansion.step = &apply(node, inputs);
        break;
      case Node::Kind::parameter:
        if (inputs.empty()) expansion.step = &append(Step::Kind::missing_input, node, {});
        expansion.slots = inputs;
        break;
      case Node::Kind::constant:
        expansion.slots = {constants_.slot_for(node.constant, program_)};
        break;
      case Node::Kind::identity:
        if (node.gradient) expansion.step = &attach_gradient(scope, node, inputs);
        expansion.slots = inputs;
        break;
      case Node::Kind::call:
        expansion.slots = call(scope, node, 0, inputs);
        break;
      case Node::Kind::conditional:
      case Node::Kind::selection:
        expansion.slots = branch(scope, node, inputs);
        break;
      case Node::Kind::loop:
        expansion.slots = loop(scope, node, inputs);
        break;
    }
  }

  Step& append(Step::Kind kind, const Node& node, std::span<const Slot> inputs) {
    return *block_->steps.emplace_back(std::make_unique<Step>(Step{kind, &node, uses_of(inputs)}));
  }

  Step& apply(const Node& node, const Slots& inputs) {
    const std::optional<Behaviour> behaviour = dialect_.behaviour(node);
    Step& step = append(behaviour ? Step::Kind::kernel : Step::Kind::unsupported, node, inputs);
    if (!behaviour) return step;
    step.behaviour = *behaviour;
    if (behaviour->effect == Effect::writes) steps_.forget_reads();
    if (behaviour->effect != Effect::none && behaviour->effect != Effect::reads) return step;
    Step* earlier = steps_.find_or_add(step);
    if (!earlier) return step;
    block_->steps.pop_back();
    return *earlier;
  }

  Step& attach_gradient(Scope& scope, const Node& node, Slots inputs) {
    for (const SavedGradient::Capture& capture : node.gradient->captures) {
      if (!capture.graph) {
        inputs.push_back(constants_.slot_for(capture.constant, program_));
        continue;
      }
      Scope* owner = &scope;
      while (owner && &owner->graph != capture.graph) owner = owner->caller;
      // The value may come after the node, or belong elsewhere. The rule then says so, if it is ever run.
      if (!owner || !(owner->fed(capture.edge) || is_reachable(scope, *owner, capture.edge.node))) break;
      inputs.push_back(slot_of(*owner, capture.edge));
    }
    return append(Step::Kind::saved_gradient, node, inputs);
  }

  bool is_reachable(const Scope& current, Scope& owner, std::size_t index) {
    if (&owner == &current && owner.nodes[index].state == State::unseen) reach(owner, index);
    return owner.nodes[index].state == State::done;
  }

  Slots call(Scope& caller, const Node& node, std::size_t body, std::span<const Slot> arguments) {
    const Graph& function = *node.bodies.at(body);
    if (caller.depth >= limits::nesting) refuse(node, "is nested past the limit of ", limits::nesting, " levels.");
    if (arguments.size() != function.parameters.size()) {
      refuse(node, "passes ", arguments.size(), " arguments to \"", function.name, "\", which takes ",
             function.parameters.size(), ".");
    }
    spend(node, function.nodes.size() + 1, function.results.size());
    Scope scope(function, &caller);
    for (std::size_t place = 0; place < arguments.size(); ++place) {
      scope.nodes[function.parameters[place]] = {State::done, {arguments[place]}};
    }
    return evaluate(scope, function.results, function.effects);
  }

  Block block_for(Scope& caller, const Node& node, std::size_t body, std::span<const Slot> arguments) {
    Block block;
    Block* const outer = std::exchange(block_, &block);
    const std::size_t mark = steps_.enter_block();
    block.results = uses_of(call(caller, node, body, arguments));
    steps_.leave_block(mark);
    block_ = outer;
    return block;
  }

  Slots branch(Scope& scope, const Node& node, std::span<const Slot> inputs) {
    if (inputs.empty() || node.bodies.empty()) refuse(node, "has nothing to branch on.");
    const auto kind = node.kind == Node::Kind::conditional ? Step::Kind::conditional : Step::Kind::selection;
    if (program_.is_constant(inputs[0])) {
      return call(scope, node, chosen_branch(kind, program_.constants[inputs[0]], node.bodies.size()),
                  inputs.subspan(1));
    }
    std::vector<Block> blocks;
    for (std::size_t body = 0; body < node.bodies.size(); ++body) {
      blocks.push_back(block_for(scope, node, body, inputs.subspan(1)));
      if (blocks[body].results.size() != blocks[0].results.size()) refuse(node, "has branches of unlike results.");
    }
    Step& step = append(kind, node, inputs.first(1));
    step.outputs.resize(blocks[0].results.size());
    std::ranges::generate(step.outputs, [&] { return new_slot(); });
    step.blocks = std::move(blocks);
    return step.outputs;
  }

  Slots loop(Scope& scope, const Node& node, const Slots& inputs) {
    const Graph& body = *node.bodies.at(1);
    if (body.results.size() != inputs.size() || body.parameters.size() != inputs.size() ||
        node.bodies[0]->results.size() != 1) {
      refuse(node, "has a condition or a body that does not fit its ", inputs.size(), " inputs.");
    }
    Slots values = inputs;
    std::vector<std::size_t> carried;
    for (std::size_t place = 0; place < inputs.size(); ++place) {
      if (is_invariant(body, place)) continue;
      carried.push_back(place);
      values[place] = new_slot();
    }
    steps_.forget_reads();  // a later round follows the writes of an earlier one
    Block condition = block_for(scope, node, 0, values);
    Block round = block_for(scope, node, 1, values);

    Step& step = append(Step::Kind::loop, node, {});
    const std::vector<Use> next = std::exchange(round.results, {});
    for (const std::size_t place : carried) {
      step.inputs.push_back({inputs[place]});
      step.outputs.push_back(values[place]);
      round.results.push_back(next[place]);
    }
    step.blocks.push_back(std::move(condition));
    step.blocks.push_back(std::move(round));
    return values;
  }

  const Dialect& dialect_;
  Program program_;
  Block* block_ = &program_.body;
  KnownSteps steps_;
  KnownConstants constants_;
  std::size_t nodes_ = 0;
  std::size_t edges_ = 0;
};

}  // namespace

Program inline_calls(const Graph& graph, const Cut& cut, const Dialect& dialect) {
  return Inliner(dialect).run(graph, cut);
}

std::size_t chosen_branch(Step::Kind kind, const Value& selector, std::size_t count) {
  const Tensor& x = selector.tensor;
  if (!x.defined() || (kind == Step::Kind::selection && x.size() != 1)) {
    throw ValueError("a condition is not a number.");
  }
  if (kind == Step::Kind::selection) return std::min(static_cast<std::size_t>(x.item<std::int64_t>()), count - 1);
  const bool holds = x.rank() == 0 ? x.item<bool>() : x.size() != 0;
  return holds ? 0 : count - 1;
}

}  // namespace tapegrad::importer

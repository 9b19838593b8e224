// A graph with its calls inlined, as steps in the order in which they run. Each value has one slot, and one step that
// writes it. The passes are declared in the order in which a `Plan` applies them.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "import/graph/dialect.hpp"

namespace tapegrad::importer {

using Slot = std::uint32_t;
inline constexpr Slot no_slot = std::numeric_limits<Slot>::max();

struct Use {
  Slot slot;
  bool last = false;  // nothing later reads the slot, so its value may be moved
};

struct Step;
class GradientRule;

/// Its steps may read the slots of the blocks around it.
struct Block {
  std::vector<std::unique_ptr<Step>> steps;
  std::vector<Use> results;
};

struct Step {
  enum class Kind : std::uint8_t {
    kernel,
    conditional,     // runs one of two blocks, whose results become the outputs
    selection,       // likewise, of any number
    loop,            // the outputs start as the inputs, and while block 0 gives true, become the results of block 1
    saved_gradient,  // passes on the node's inputs. The rest are the rule's captures
    missing_input,
    unsupported,
  };

  Kind kind;
  const Node* node;
  std::vector<Use> inputs = {};
  /// `no_slot` where nothing uses one.
  std::vector<Slot> outputs = {};
  std::vector<Block> blocks = {};
  Behaviour behaviour = {};
  Kernel kernel = {};
  std::shared_ptr<const GradientRule> rule = {};
  /// The slots that nothing after this step reads.
  std::vector<Slot> released = {};
};

struct Program {
  std::vector<Slot> parameters;
  Block body;
  std::size_t slot_count = 0;
  /// By slot. A slot past the end, or whose value here is empty, is not a constant.
  std::vector<Value> constants;

  bool is_constant(Slot slot) const {
    return slot < constants.size() && (constants[slot].tensor.defined() || constants[slot].object);
  }
};

/// Which of `count` blocks a conditional or a selection runs. A condition is a scalar that is not zero, or else an
/// array that is not empty.
std::size_t chosen_branch(Step::Kind kind, const Value& selector, std::size_t count);

/// `node "dense/MatMul" (MatMul)`, for messages.
std::string describe(const Node& node);

/// The part of a graph to run.
struct Cut {
  std::vector<Edge> feeds;
  std::vector<Edge> fetches;
  std::vector<std::size_t> effects = {};
};

/// Inlines calls, orders the nodes, and merges those that repeat one another. A cycle is a `FileError`.
Program inline_calls(const Graph& graph, const Cut& cut, const Dialect& dialect);

/// Drops whatever neither the results nor the effects depend on, within conditionals and loops too.
void prune(Program& program);

/// What keeps a program from running.
struct Obstacles {
  struct Unsupported {
    std::string op;  // with the reason, if the op has a handler
    std::string node;
  };

  std::vector<Unsupported> unsupported;
  std::vector<const Node*> missing_inputs;
};

/// Gives each step its kernel or its rule, and fuses the pairs that the dialect can.
Obstacles bind_kernels(Program& program, const std::shared_ptr<const Dialect>& dialect);

/// Runs the pure steps whose inputs are constants. Reads count as pure if the model's `variables` are given.
void fold_constants(Program& program, std::span<const Variable> variables = {});

/// Finds the last use of each slot, and renumbers them without gaps, constants first.
void schedule(Program& program);

/// Calls `visit` on every step of `block` and of the blocks within it, each before those within it.
void for_each_step(const Block& block, const auto& visit) {
  for (const auto& step : block.steps) {
    visit(*step);
    for (const Block& inner : step->blocks) for_each_step(inner, visit);
  }
}

/// Calls `visit` on every `Use` in `block` and in the blocks within it.
void for_each_use(Block& block, const auto& visit) {
  for (const auto& step : block.steps) {
    for (Use& input : step->inputs) visit(input);
    for (Block& inner : step->blocks) for_each_use(inner, visit);
  }
  for (Use& result : block.results) visit(result);
}

}  // namespace tapegrad::importer

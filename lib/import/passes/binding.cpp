#include <unordered_map>

#include <tapegrad/import/model.hpp>

#include "import/passes/program.hpp"
#include "import/rethrow.hpp"
#include "import/run/saved_gradient.hpp"

namespace tapegrad::importer {
namespace {

void bind_step(Step& step, const std::shared_ptr<const Dialect>& dialect, Obstacles& obstacles) {
  const Node& node = *step.node;
  const auto refuse = [&](const std::string& reason) {
    obstacles.unsupported.push_back({reason.empty() ? node.op : node.op + " " + reason, node.name});
  };
  if (step.kind == Step::Kind::missing_input) obstacles.missing_inputs.push_back(&node);
  if (step.kind == Step::Kind::unsupported) refuse(node.obstacle);
  if (step.kind == Step::Kind::saved_gradient) step.rule = std::make_shared<GradientRule>(node, dialect);
  if (step.kind != Step::Kind::kernel) return;
  try {
    step.kernel = dialect->bind(node);
  } catch (const UnsupportedError& error) {
    refuse(error.what());
  } catch (...) {
    rethrow_at(describe(node));
  }
}

// A pure step with one output, used once, may as well run where that use is.
void fuse_pairs(Block& block, const std::vector<int>& use_counts, const Dialect& dialect) {
  std::unordered_map<Slot, std::unique_ptr<Step>*> producers;
  for (std::unique_ptr<Step>& step : block.steps) {
    for (Block& inner : step->blocks) fuse_pairs(inner, use_counts, dialect);
    if (step->kind != Step::Kind::kernel || step->behaviour.effect != Effect::none) continue;
    const auto found = step->inputs.empty() ? producers.end() : producers.find(step->inputs[0].slot);
    if (Kernel fused = found == producers.end() ? nullptr : dialect.fuse(*(*found->second)->node, *step->node)) {
      const std::unique_ptr<Step> producer = std::move(*found->second);
      producer->inputs.insert(producer->inputs.end(), step->inputs.begin() + 1, step->inputs.end());
      step->inputs = std::move(producer->inputs);
      step->kernel = std::move(fused);
    } else if (step->outputs.size() == 1 && step->outputs[0] != no_slot && use_counts[step->outputs[0]] == 1) {
      producers[step->outputs[0]] = &step;
    }
  }
  std::erase(block.steps, nullptr);
}

}  // namespace

Obstacles bind_kernels(Program& program, const std::shared_ptr<const Dialect>& dialect) {
  Obstacles obstacles;
  for_each_step(program.body, [&](Step& step) { bind_step(step, dialect, obstacles); });
  std::vector<int> use_counts(program.slot_count);
  for_each_use(program.body, [&](const Use& use) { ++use_counts[use.slot]; });
  fuse_pairs(program.body, use_counts, *dialect);
  return obstacles;
}

std::string describe(const Node& node) { return "node \"" + node.name + "\" (" + node.op + ")"; }

}  // namespace tapegrad::importer

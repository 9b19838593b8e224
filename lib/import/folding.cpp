#include <algorithm>

#include <tapegrad/core/error.hpp>
#include <tapegrad/dispatch/recording.hpp>

#include "import/program.hpp"

namespace tapegrad::importer {
namespace {

bool folds(const Step& step, Program& program) {
  if (step.kind != Step::Kind::kernel || step.behaviour.effect != Effect::none) return false;
  if (!std::ranges::all_of(step.inputs, [&](const Use& input) { return program.is_constant(input.slot); }))
    return false;
  std::vector<Inputs::Argument> arguments;
  for (const Use& input : step.inputs) {
    Value& constant = program.constants[input.slot];
    if (dynamic_cast<const Handle*>(constant.object.get())) return false;
    arguments.push_back({&constant, false});
  }
  try {
    Results results = step.kernel(Inputs(arguments, {}));
    if (results.size() < step.outputs.size()) return false;
    for (std::size_t place = 0; place < step.outputs.size(); ++place) {
      if (step.outputs[place] != no_slot) program.constants[step.outputs[place]] = std::move(results[place]);
    }
    return true;
  } catch (const std::exception&) {
    return false;  // it fails again, with its node's name, if a call ever comes to it
  }
}

void fold_block(Block& block, Program& program) {
  for (std::unique_ptr<Step>& step : block.steps) {
    for (Block& inner : step->blocks) fold_block(inner, program);
    if (folds(*step, program)) step.reset();
  }
  std::erase(block.steps, nullptr);
}

}  // namespace

void fold_constants(Program& program) {
  const NoRecording unrecorded;
  program.constants.resize(program.slot_count);
  fold_block(program.body, program);
}

}  // namespace tapegrad::importer

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "import/passes/program.hpp"

namespace tapegrad::importer {
namespace {

// An unsupported op whose outputs nothing names can only be there for its effect.
bool runs_for_its_effect(const Step& step) {
  if (step.kind == Step::Kind::unsupported) return step.outputs.empty();
  return step.behaviour.effect == Effect::writes || step.behaviour.effect == Effect::checks;
}

class Pruner {
 public:
  explicit Pruner(Program& program) : writers_(program.slot_count), needed_(program.slot_count) {
    std::vector<const Step*> effects;
    index(program.body, nullptr, effects);
    for (const Step* step : effects) keep(step);
    for (const Use& result : program.body.results) pending_.push_back(result.slot);
    while (!pending_.empty()) {
      const Slot slot = pending_.back();
      pending_.pop_back();
      if (!needed_[slot]) need(slot);
    }
    sweep(program.body);
  }

 private:
  struct Writer {
    const Step* step = nullptr;
    std::size_t place = 0;
  };

  void index(const Block& block, const Step* owner, std::vector<const Step*>& effects) {
    for (const auto& step : block.steps) {
      if (owner) owners_[step.get()] = owner;
      if (runs_for_its_effect(*step)) effects.push_back(step.get());
      for (std::size_t place = 0; place < step->outputs.size(); ++place) {
        if (step->outputs[place] != no_slot) writers_[step->outputs[place]] = {step.get(), place};
      }
      for (const Block& inner : step->blocks) index(inner, step.get(), effects);
    }
  }

  void keep(const Step* step) {
    if (!kept_.insert(step).second) return;
    if (step->kind == Step::Kind::loop) {
      pending_.push_back(step->blocks[0].results[0].slot);
    } else {
      for (const Use& input : step->inputs) pending_.push_back(input.slot);
    }
    if (const auto owner = owners_.find(step); owner != owners_.end()) keep(owner->second);
  }

  void need(Slot slot) {
    needed_[slot] = true;
    const auto [step, place] = writers_[slot];
    if (!step) return;
    keep(step);
    if (step->kind == Step::Kind::loop) {
      pending_.push_back(step->inputs[place].slot);
      pending_.push_back(step->blocks[1].results[place].slot);
    } else {
      for (const Block& branch : step->blocks) pending_.push_back(branch.results[place].slot);
    }
  }

  void sweep(Block& block) {
    std::erase_if(block.steps, [&](const auto& step) { return !kept_.contains(step.get()); });
    for (const auto& step : block.steps) {
      for (Slot& output : step->outputs) {
        if (output != no_slot && !needed_[output]) output = no_slot;
      }
      if (step->blocks.empty()) continue;
      const auto drop_unneeded = [&](std::vector<Use>& uses) {
        std::size_t place = 0;
        std::erase_if(uses, [&](const Use&) { return step->outputs[place++] == no_slot; });
      };
      if (step->kind == Step::Kind::loop) {
        drop_unneeded(step->inputs);
        drop_unneeded(step->blocks[1].results);
      } else {
        for (Block& branch : step->blocks) drop_unneeded(branch.results);
      }
      std::erase(step->outputs, no_slot);
      for (Block& inner : step->blocks) sweep(inner);
    }
  }

  std::vector<Writer> writers_;
  std::vector<bool> needed_;
  std::unordered_map<const Step*, const Step*> owners_;
  std::unordered_set<const Step*> kept_;
  std::vector<Slot> pending_;
};

}  // namespace

void prune(Program& program) { const Pruner pruner(program); }

}  // namespace tapegrad::importer

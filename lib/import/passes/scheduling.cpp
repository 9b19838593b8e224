#include <algorithm>
#include <ranges>

#include "import/passes/program.hpp"

namespace tapegrad::importer {
namespace {

void renumber(Program& program) {
  std::vector<Slot> numbers(program.slot_count, no_slot);
  std::vector<Value> constants;
  for_each_use(program.body, [&](const Use& use) {
    if (numbers[use.slot] != no_slot || !program.is_constant(use.slot)) return;
    numbers[use.slot] = static_cast<Slot>(constants.size());
    constants.push_back(program.constants[use.slot]);
  });
  program.constants = std::move(constants);
  program.slot_count = program.constants.size();

  const auto rename = [&](Slot& slot) {
    if (slot == no_slot) return;
    if (numbers[slot] == no_slot) numbers[slot] = static_cast<Slot>(program.slot_count++);
    slot = numbers[slot];
  };
  std::ranges::for_each(program.parameters, rename);
  for_each_step(program.body, [&](Step& step) { std::ranges::for_each(step.outputs, rename); });
  for_each_use(program.body, [&](Use& use) { rename(use.slot); });
}

// Walks a program backwards, so that the first use of a slot that it meets is the last to run.
class Lifetimes {
 public:
  explicit Lifetimes(Program& program) : read_later_(program.slot_count) {
    std::fill_n(read_later_.begin(), program.constants.size(), true);
    scan(program.body);
  }

 private:
  // Returns the slots that were not read later.
  std::vector<Slot> mark(std::vector<Use>& uses) {
    std::vector<Slot> ending;
    for (Use& use : std::views::reverse(uses)) {
      use.last = !read_later_[use.slot];
      if (use.last) ending.push_back(use.slot);
      read_later_[use.slot] = true;
    }
    return ending;
  }

  void set(const std::vector<Slot>& slots, bool value) {
    for (const Slot slot : slots) {
      if (slot != no_slot) read_later_[slot] = value;
    }
  }

  // Returns the slots whose last use is in `block`.
  std::vector<Slot> scan(Block& block) {
    std::vector<Slot> ending = mark(block.results);
    for (const auto& step : std::views::reverse(block.steps)) {
      std::vector<Slot>& released = step->released;
      released = step->kind == Step::Kind::loop ? scan_loop(*step) : scan_branches(*step);
      const std::vector<Slot> inputs = mark(step->inputs);
      released.insert(released.end(), inputs.begin(), inputs.end());
      if (step->kind == Step::Kind::kernel) pin_repeated(step->inputs);
      ending.insert(ending.end(), released.begin(), released.end());
    }
    return ending;
  }

  std::vector<Slot> scan_branches(Step& step) {
    std::vector<Slot> ending;
    for (Block& branch : step.blocks) {
      const std::vector<Slot> own = scan(branch);
      set(own, false);
      ending.insert(ending.end(), own.begin(), own.end());
    }
    set(ending, true);
    return ending;
  }

  // What a loop takes from outside lasts through all its rounds. What it carries lasts through the condition only.
  std::vector<Slot> scan_loop(Step& step) {
    std::vector<Slot> ending;
    for (Block& block : step.blocks) {
      for_each_use(block, [&](const Use& use) {
        if (!read_later_[use.slot]) ending.push_back(use.slot);
        read_later_[use.slot] = true;
      });
      for_each_step(block, [&](const Step& inner) { set(inner.outputs, false); });
    }
    set(step.outputs, false);
    scan(step.blocks[1]);
    set(step.outputs, true);
    scan(step.blocks[0]);
    return ending;
  }

  // A kernel takes its inputs in any order, so it may move none that it is given twice.
  static void pin_repeated(std::vector<Use>& inputs) {
    std::vector<Slot> slots;
    slots.reserve(inputs.size());
    for (const Use& input : inputs) slots.push_back(input.slot);
    std::ranges::sort(slots);
    for (Use& input : inputs) input.last = input.last && std::ranges::equal_range(slots, input.slot).size() == 1;
  }

  std::vector<bool> read_later_;
};

}  // namespace

void schedule(Program& program) {
  renumber(program);
  const Lifetimes lifetimes(program);
}

}  // namespace tapegrad::importer

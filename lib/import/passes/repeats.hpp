// Recognizing what a program has already computed.
#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "import/passes/program.hpp"

namespace tapegrad::importer {

/// The steps that a later one may stand in for.
class KnownSteps {
 public:
  /// An earlier step that gives the outputs of `step`. If there is none, it remembers `step` and returns null.
  Step* find_or_add(Step& step);

  /// No later read of a variable repeats an earlier one.
  void forget_reads() { ++epoch_; }

  /// The steps of a block cannot be used outside it.
  std::size_t enter_block() const { return order_.size(); }
  void leave_block(std::size_t mark);

 private:
  struct Known {
    Step* step;
    std::size_t epoch;
  };

  std::unordered_map<std::size_t, std::vector<Known>> by_hash_;
  std::vector<std::size_t> order_;
  std::size_t epoch_ = 0;
};

/// Gives equal constants one slot.
class KnownConstants {
 public:
  Slot slot_for(const Value& constant, Program& program);

 private:
  std::unordered_map<const void*, Slot> by_address_;
  std::unordered_multimap<std::size_t, Slot> by_hash_;
};

}  // namespace tapegrad::importer

#include "autodiff/paths.hpp"

#include <algorithm>
#include <queue>

#include "autodiff/zeros.hpp"

namespace tapegrad::detail {

Paths::Paths(Recording& recording, std::span<Slot* const> targets, std::span<Slot* const> sources, RuleContext context)
    : nodes_(recording.nodes()), pass_(recording.next_pass()), context_(context) {
  std::size_t begin = nodes_.size();
  for (const Slot* source : sources) {
    if (source) begin = std::min<std::size_t>(begin, source->position);
  }
  mark_reached(targets, begin);
  for (Slot* source : sources) {
    if (connected(source)) source->wanted_in = pass_;
  }
  keep_wanted();
}

// The scan goes from node to node while inputs were made nearby, and otherwise jumps. So a target of a few ops on a
// long tape costs only those.
void Paths::mark_reached(std::span<Slot* const> targets, std::size_t begin) {
  constexpr std::size_t nearby = 32;
  const std::uint32_t pass = pass_;
  std::priority_queue<std::size_t, pool::Vector<std::size_t>> distant;
  for (Slot* target : targets) {
    if (!target) continue;
    target->reached_in = pass;
    distant.push(target->position);
  }
  const auto is_reached = [pass](const Port& port) { return slot_of(port)->reached_in == pass; };
  std::size_t count = 0;
  // A value's position is one past the place of the node that made it.
  for (std::size_t position = SIZE_MAX; !distant.empty();) {
    const std::size_t next = distant.top();
    distant.pop();
    if (next > position) continue;
    position = next;
    for (std::size_t lowest = position; position >= lowest && position > begin; --position) {
      Node& node = *nodes_[position - 1];
      if (std::ranges::none_of(node.outputs(), is_reached)) continue;
      if (count == places_.size()) places_.resize(std::max(4 * count, std::min<std::size_t>(position - begin, 256)));
      places_[count++] = static_cast<std::uint32_t>(position - 1);
      for (const Port& input : node.inputs()) {
        if (!input.trace || std::exchange(slot_of(input)->reached_in, pass) == pass) continue;
        const std::size_t made = slot_of(input)->position;
        if (made + nearby >= position) {
          lowest = std::min(lowest, made);
        } else if (made > begin) {
          distant.push(made);
        }
      }
    }
  }
  places_.resize(count);
}

void Paths::keep_wanted() {
  const std::uint32_t pass = pass_;
  const auto is_wanted = [pass](const Port& port) { return port.trace && port.trace->wanted_in == pass; };
  auto kept = places_.end();
  for (auto place = places_.end(); place != places_.begin();) {
    Node& node = *nodes_[*--place];
    if (std::ranges::none_of(node.inputs(), is_wanted)) continue;
    *--kept = *place;
    if (node.op->singularity) suspects_.push_back(*kept);
    for (const Port& output : node.outputs()) {
      if (slot_of(output)->reached_in == pass) output.trace->wanted_in = pass;
    }
  }
  places_.erase(places_.begin(), kept);
}

std::size_t Paths::first_singular() const {
  const auto is_singular = [this](std::size_t place) {
    return singularity_of(call_of(node(place))) != Singularity::none;
  };
  const auto found = std::ranges::find_if(suspects_, is_singular);
  return found == suspects_.end() ? none : *found;
}

}  // namespace tapegrad::detail

#include "autodiff/reverse/paths.hpp"

#include <algorithm>
#include <queue>
#include <ranges>

#include "autodiff/zeros.hpp"

namespace tapegrad::detail {
namespace {

using Positions = std::priority_queue<std::size_t, pool::Vector<std::size_t>>;

// Out of line, so that the scan keeps its registers.
[[gnu::noinline]] void push(Positions& positions, std::size_t position) { positions.push(position); }

// There is at least one, and the first usually decides.
[[gnu::always_inline]] inline bool any_port(std::span<const Port> ports, const auto& holds) {
  return holds(ports[0]) || std::ranges::any_of(ports.subspan(1), holds);
}

}  // namespace

Paths::Paths(Recording& recording, std::span<TapeEntry* const> targets, std::span<TapeEntry* const> sources,
             RuleContext context)
    : nodes_(recording.nodes()), pass_(recording.next_pass()), context_(context) {
  std::size_t begin = nodes_.size();
  for (const TapeEntry* source : sources) {
    if (source) begin = std::min<std::size_t>(begin, source->position);
  }
  mark_reached(targets, begin);
  for (TapeEntry* source : sources) {
    if (connected(source)) source->wanted_in = pass_;
  }
  keep_wanted();
}

// The scan goes from node to node while inputs were made nearby, and otherwise jumps. So a target of a few ops on a
// long tape costs only those.
void Paths::mark_reached(std::span<TapeEntry* const> targets, std::size_t begin) {
  constexpr std::size_t nearby = 32;
  const std::uint32_t pass = pass_;
  Positions distant;
  for (TapeEntry* target : targets) {
    if (!target) continue;
    target->reached_in = pass;
    push(distant, target->position);
  }
  const std::span nodes = nodes_;
  // A value's position is one past the place of the node that made it.
  for (std::size_t position = SIZE_MAX; !distant.empty();) {
    const std::size_t next = distant.top();
    distant.pop();
    if (next > position || next <= begin) continue;
    if (places_.empty()) places_.reserve(std::min<std::size_t>(next - begin, 1024));
    position = next;
    for (std::size_t lowest = position; position >= lowest; --position) {
      Node& node = *nodes[position - 1];
      if (!any_port(node.outputs(), [pass](const Port& port) { return entry_of(port)->reached_in == pass; })) continue;
      places_.push_back(static_cast<std::uint32_t>(position - 1));
      for (const Port& input : node.inputs()) {
        if (!input.info || entry_of(input)->reached_in == pass) continue;
        entry_of(input)->reached_in = pass;
        const std::size_t made = entry_of(input)->position;
        if (made <= begin) continue;
        if (made + nearby >= position) {
          lowest = std::min(lowest, made);
        } else {
          push(distant, made);
        }
      }
    }
  }
}

void Paths::keep_wanted() {
  const std::uint32_t pass = pass_;
  const std::span nodes = nodes_;
  auto kept = places_.end();
  for (const std::uint32_t place : places_ | std::views::reverse) {
    Node& node = *nodes[place];
    if (!any_port(node.inputs(), [pass](const Port& port) { return port.info && port.info->wanted_in == pass; }))
      continue;
    *--kept = place;
    if (node.op->singularity) [[unlikely]]
      suspects_.push_back(std::uint32_t{place});
    if (node.output_count == 1) [[likely]] {
      node.outputs()[0].info->wanted_in = pass;
      continue;
    }
    for (const Port& output : node.outputs()) {
      if (entry_of(output)->reached_in == pass) output.info->wanted_in = pass;
    }
  }
  places_.erase(places_.begin(), kept);
}

void Paths::release_others() const {
  if (places_.size() == nodes_.size()) return;
  auto on_path = places_.begin();
  for (std::size_t place = nodes_.size(); place-- > 0;) {
    if (on_path != places_.end() && *on_path == place) {
      ++on_path;
    } else {
      nodes_[place]->release();
    }
  }
}

std::size_t Paths::first_singular() const {
  const auto is_singular = [this](std::size_t place) {
    return singularity_of(call_of(node(place))) != Singularity::none;
  };
  const auto found = std::ranges::find_if(suspects_, is_singular);
  return found == suspects_.end() ? none : *found;
}

}  // namespace tapegrad::detail

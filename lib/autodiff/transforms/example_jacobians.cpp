#include "autodiff/transforms/example_jacobians.hpp"

#include <algorithm>
#include <optional>

#include <tapegrad/ops/joining.hpp>

#include "autodiff/reverse/backward_pass.hpp"
#include "autodiff/rows/row_layout.hpp"
#include "autodiff/transforms/unit_seeds.hpp"
#include "core/floating_exceptions.hpp"
#include "core/pooled_map.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

// A node whose output has the examples, and that has a wanted input which they share.
struct Meeting {
  Node* node;
  pool::Vector<int> axes;  // for each port, the one that has the examples, or `mixes` if they share it
  pool::Vector<std::size_t> shared_inputs = {};  // the wanted ones
};

// Follows the examples back from the target. A value with the layout `mixed` is one that they share.
class Plan {
 public:
  Plan(const Paths& paths, const TapeEntry& target) : paths_(paths), examples_((*target.shape)[0]) {
    layouts_[&target] = RowLayout::along(0, *target.shape, examples_);
  }

  bool follow(std::span<TapeEntry* const> sources) {
    for (const std::size_t place : paths_.places()) {
      if (!follow(paths_.node(place))) return false;
    }
    return std::ranges::all_of(sources,
                               [this](const TapeEntry* source) { return layouts_[source] == RowLayout::mixed(); });
  }

  std::vector<Meeting> meetings;
  double example_elements = 0, shared_elements = 0;

 private:
  bool follow(Node& node) {
    const OpCall call = paths_.call_of(node);
    std::optional<std::size_t> output;  // a wanted one
    for (std::size_t i = 0; i < node.output_count; ++i) {
      const ValueInfo* info = node.outputs()[i].info;
      if (!paths_.wanted(info)) continue;
      if (output && !are_alike(*node.outputs()[*output].info, *info)) return false;
      (layouts_[info] == RowLayout::mixed() ? shared_elements : example_elements) +=
          static_cast<double>(size_of(*info->shape));
      output = i;
    }
    if (!output) return false;
    const ValueInfo& result = *node.outputs()[*output].info;
    const RowLayout layout = layouts_[&result];
    if (layout == RowLayout::mixed()) {
      return std::ranges::all_of(node.inputs(), [&](const Port& port) { return assign(port, layout); });
    }
    if (!node.op->own_rules || !has_axis_rule(*node.op) || layout == RowLayout::none()) return false;
    if (!node.op->elementwise && landing_axis(call, 0, 0) == keeps_order) return assign(node.inputs()[0], layout);
    const int axis = layout.axis_in(*result.shape, examples_);
    return axis != mixes && layout == RowLayout::along(axis, *result.shape, examples_) &&
           follow(node, *result.shape, axis);
  }

  // The examples lie along `axis` of the outputs, one of which has `shape`.
  bool follow(Node& node, const Shape& shape, int axis) {
    const OpCall call = paths_.call_of(node);
    Meeting meeting{&node, {}};
    for (std::size_t i = 0; i < node.input_count; ++i) {
      const int own = axis_in_input(call, i, shape, axis);
      const Port& port = node.inputs()[i];
      meeting.axes.push_back(own);
      if (!paths_.wanted(port.info)) continue;
      if (!assign(port, own == mixes ? RowLayout::mixed() : RowLayout::along(own, *port.info->shape, examples_)))
        return false;
      if (own == mixes) meeting.shared_inputs.push_back(i);
    }
    if (meeting.shared_inputs.empty()) return true;
    // If no input has the examples, the op works along their axis, unless it only broadcasts.
    const bool broadcasts = node.op->elementwise || (node.op->broadcasts && node.input_count == 1);
    const bool has_examples = std::ranges::any_of(meeting.axes, [](int own) { return own != mixes; });
    if (!(broadcasts || has_examples) || node.output_count != 1 || rank_of(shape) + 1 >= max_rank) return false;
    meeting.axes.push_back(axis);
    meetings.push_back(std::move(meeting));
    return true;
  }

  static int axis_in_input(const OpCall& call, std::size_t input, const Shape& shape, int axis) {
    // A tape knows nothing of a constant that an elementwise op does not keep.
    const Port& port = OpCallAccess::inputs(call)[input];
    if (!port.info && !port.kept.defined()) return mixes;
    const Shape& own = port.info ? *port.info->shape : port.kept.shape();
    for (int candidate = 0; candidate < rank_of(own); ++candidate) {
      const int landing = OpCallAccess::op(call).elementwise ? candidate + rank_of(shape) - rank_of(own)
                                                             : landing_axis(call, input, candidate);
      if (landing == axis && own[candidate] == shape[axis]) return candidate;
    }
    return mixes;
  }

  // Whether both are shared, or have the examples in the same way.
  bool are_alike(const ValueInfo& a, const ValueInfo& b) {
    const RowLayout first = layouts_[&a], second = layouts_[&b];
    if (first == RowLayout::mixed() || second == RowLayout::mixed()) return first == second;
    const int axis = first.axis_in(*a.shape, examples_);
    return axis != mixes && axis < rank_of(*b.shape) && (*a.shape)[axis] == (*b.shape)[axis] &&
           first == RowLayout::along(axis, *a.shape, examples_) &&
           second == RowLayout::along(axis, *b.shape, examples_);
  }

  // False if another use of the value has given it another layout.
  bool assign(const Port& port, RowLayout layout) {
    return !paths_.wanted(port.info) || layouts_.try_emplace(port.info, layout).first->second == layout;
  }

  const Paths& paths_;
  std::int64_t examples_;
  pool::Map<const ValueInfo*, RowLayout> layouts_;
};

Derivatives pull_back(Tape& tape, std::span<TapeEntry* const> targets, Derivatives cotangents,
                      std::span<TapeEntry* const> sources) {
  Derivatives gradients(sources.size());
  BackwardPass(tape.recording(), targets, sources, {.recorder = &tape})
      .run(cotangents, {}, [&](std::size_t source, const Tensor& gradient) { gradients[source] = gradient; });
  return gradients;
}

// Each example's gradients by the shared inputs of a meeting.
Derivatives part_ways(Tape& tape, const Level& level, const Meeting& meeting, const Tensor& cotangent) {
  constexpr std::uint32_t pass = 1;
  const auto example_shape = [&](const Shape& shape, int axis) {
    return axis == mixes ? shape : with_length(shape, axis, shape[axis] / level.size());
  };
  const auto by_example = [&](const Tensor& x, int axis) {
    if (!x.defined() || axis == mixes) return x;
    return level.wrap(moveaxis(reshape(x, with_axis(example_shape(x.shape(), axis), axis, level.size())), axis, 0));
  };
  const std::span recorded = meeting.node->ports();
  pool::Vector<Shape> shapes(recorded.size());
  pool::Vector<ValueInfo> infos(recorded.size(), {nullptr, 0, float32, Device::cpu()});
  pool::Vector<Port> ports(recorded.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    ports[i] = {by_example(recorded[i].kept, meeting.axes[i]), recorded[i].info ? &infos[i] : nullptr};
    if (!recorded[i].info) continue;
    shapes[i] = example_shape(*recorded[i].info->shape, meeting.axes[i]);
    infos[i] = {&shapes[i], 0, recorded[i].info->dtype, recorded[i].info->device};
  }
  for (const std::size_t input : meeting.shared_inputs) infos[input].wanted_in = pass;

  const RuleContext context{.recorder = &tape};
  const std::span<const Port> all(ports);
  const OpCall call = OpCallAccess::make(*meeting.node->op, meeting.node->attributes(), all.first(all.size() - 1),
                                         all.last(1), pass, context);
  const Derivatives given{by_example(cotangent, meeting.axes.back())};
  Derivatives gradients(call.input_count());
  const Rule rule{call, OpPhase::gradient};
  run_observed(rule, given, gradients, [&] { std::ranges::move(rule(given), gradients.begin()); });
  return gradients;
}

// For each source, [examples, 1, its elements]: the gradient of each example's part of `seed` times the target.
Derivatives example_gradients(Tape& tape, std::span<const Meeting> meetings, TapeEntry* target, const Tensor& seed,
                              std::span<TapeEntry* const> sources) {
  pool::Vector<TapeEntry*> outputs, shared;
  for (const Meeting& meeting : meetings) outputs.push_back(entry_of(meeting.node->outputs()[0]));
  Derivatives at_meetings = pull_back(tape, {&target, 1}, {seed}, outputs);

  const Level level(seed.shape()[0]);
  Derivatives cotangents;
  for (std::size_t i = 0; i < meetings.size(); ++i) {
    if (!at_meetings[i].defined()) continue;
    Derivatives found = part_ways(tape, level, meetings[i], std::exchange(at_meetings[i], {}));
    for (const std::size_t input : meetings[i].shared_inputs) {
      if (!found[input].defined()) continue;
      TapeEntry* entry = entry_of(meetings[i].node->inputs()[input]);
      const auto place = static_cast<std::size_t>(std::ranges::find(shared, entry) - shared.begin());
      if (place == shared.size()) {
        shared.push_back(entry);
        cotangents.emplace_back();
      }
      accumulate(cotangents[place], std::move(found[input]));
    }
  }
  Derivatives gradients = pull_back(tape, shared, std::move(cotangents), sources);
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const Tensor gradient = gradients[i].defined() ? gradients[i] : filled_like(*sources[i], 0);
    gradients[i] = reshape(level.unwrap(gradient), {level.size(), 1, gradient.size()});
  }
  return gradients;
}

// Empty unless they are proved, and pay.
std::vector<Meeting> find_meetings(Tape& tape, TapeEntry* target, std::span<TapeEntry* const> sources,
                                   std::int64_t other_passes) {
  const Paths paths(tape.recording(), {&target, 1}, sources, {.recorder = &tape});
  if (!std::ranges::all_of(sources, [&](const TapeEntry* source) { return paths.connected(source); })) return {};
  Plan plan(paths, *target);
  if (!plan.follow(sources)) return {};
  // The shared values of all the examples must fit in memory at once, as the result must.
  const auto outputs = static_cast<double>(size_of(*target->shape));
  const auto examples = static_cast<double>((*target->shape)[0]);
  double weights = 0;
  for (const TapeEntry* source : sources) weights += static_cast<double>(size_of(*source->shape));
  if (plan.shared_elements > 16 * weights && examples * plan.shared_elements > 1 << 25) return {};
  const double own_work = outputs / examples * plan.example_elements + outputs * plan.shared_elements;
  const double other_work = static_cast<double>(other_passes) * (plan.example_elements + plan.shared_elements);
  if (own_work >= other_work || plan.example_elements < 4 * outputs) return {};
  // A pass that tells zeros apart cannot be taken in two parts.
  const Pause not_its_own(tape);
  return paths.first_singular() == Paths::none ? std::move(plan.meetings) : std::vector<Meeting>();
}

}  // namespace

Derivatives example_jacobians(Tape& tape, std::string_view op, const Tensor& target, std::span<const Source> sources,
                              std::int64_t other_passes) {
  TapeEntry* const entry = tape.recording().find(target);
  if (!entry || target.rank() == 0 || target.shape()[0] < 2 || target.size() == 0) return {};
  pool::Vector<TapeEntry*> source_entries;
  for (const Source& source : sources) source_entries.push_back(tape.recording().find(key_of(source)));
  const MaskedExceptions masked;
  const std::vector<Meeting> meetings = find_meetings(tape, entry, source_entries, other_passes);
  if (meetings.empty()) return {};

  Tape::Differentiating differentiating(tape);
  differentiating.begin();
  const std::int64_t per_example = target.size() / target.shape()[0];
  std::vector<std::vector<Tensor>> columns(sources.size());
  for (std::int64_t column = 0; column < per_example; ++column) {
    Derivatives found =
        example_gradients(tape, meetings, entry, unit_seed(op, target, column, per_example), source_entries);
    for (std::size_t i = 0; i < found.size(); ++i) columns[i].push_back(std::move(found[i]));
  }
  Derivatives jacobians;
  for (std::vector<Tensor>& parts : columns) {
    const Tensor joined = parts.size() == 1 ? parts[0] : concatenate(std::exchange(parts, {}), 1);
    jacobians.push_back(reshape(joined, {1, target.size(), joined.shape()[2]}));
    differentiating.mark_result(jacobians.back(), {&target, 1});
  }
  return jacobians;
}

}  // namespace tapegrad::detail

#include "autodiff/rows/independent_rows.hpp"

#include <algorithm>
#include <ranges>

#include <tapegrad/core/error.hpp>

#include "autodiff/reverse/paths.hpp"
#include "autodiff/rows/row_tracker.hpp"
#include "autodiff/transposition.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "core/shapes.hpp"

namespace tapegrad::detail {
namespace {

// Where an op with no axis rule probably leaves the rows: as in an input of the same shape, or else on the first axis.
RowLayout presumed_layout(const OpCall& call, std::size_t output, std::span<const RowLayout> inputs,
                          std::int64_t rows) {
  const Shape& shape = call.output_shape(output);
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input] != RowLayout::none() && call.input_shape(input) == shape) return inputs[input];
  }
  return !shape.empty() && shape[0] % rows == 0 ? RowLayout::along(0, shape, rows) : RowLayout::mixed();
}

// Whether the ops of the reverse rule take each row of the cotangents to the same row of the gradients. That is all
// there is to know of a custom gradient, a recomputation or a user's op.
bool rule_keeps_rows(const OpCall& call, std::span<const RowLayout> inputs, std::span<const RowLayout> outputs,
                     std::int64_t rows) try {
  const Rule rule{call, OpPhase::gradient};
  const NoRecording unrecorded;
  Derivatives cotangents = arbitrary_derivatives(rule);
  // While a tape listens, rules are composed of simple ops. A fused op may have no axis rule.
  const GradientTape listening({.watch_accessed_variables = false});
  RowTracker tracker(rows);
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (outputs[output] == RowLayout::none()) cotangents[output] = {};
    if (cotangents[output].defined()) tracker.set_layout(cotangents[output], outputs[output]);
  }
  if (std::ranges::none_of(cotangents, &Tensor::defined)) return true;
  const Derivatives gradients = rule.bare(cotangents);
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (gradients[input].defined() && tracker.layout_of(gradients[input]) != inputs[input]) return false;
  }
  return !tracker.lost_track();
} catch (const Error&) {
  return false;  // a backward pass will say why
}

}  // namespace

bool proves_independent_rows(Tape& tape, std::span<const Tensor> targets, std::span<const Source> sources) {
  if (targets.empty() || targets[0].shape()[0] < 2) return true;
  const std::int64_t rows = targets[0].shape()[0];
  pool::Vector<TapeEntry*> target_entries, source_entries;
  pool::Map<const ValueInfo*, RowLayout> layouts;
  for (const Tensor& target : targets) target_entries.push_back(tape.recording().find(target));
  for (const Source& source : sources) {
    source_entries.push_back(tape.recording().find(key_of(source)));
    if (source_entries.back()) layouts[source_entries.back()] = RowLayout::along(0, key_of(source).shape(), rows);
  }

  const Paths paths(tape.recording(), target_entries, source_entries, {.recorder = &tape});
  pool::Vector<RowLayout> inputs, outputs;
  for (const std::size_t place : paths.places() | std::views::reverse) {
    Node& node = paths.node(place);
    const OpCall call = paths.call_of(node);
    const auto layout_from = has_axis_rule(*node.op) ? output_layout : presumed_layout;
    inputs.clear();
    outputs.clear();
    for (const Port& port : node.inputs()) inputs.push_back(paths.wanted(port.info) ? layouts[port.info] : RowLayout());
    for (const Port& port : node.outputs()) {
      outputs.push_back(paths.wanted(port.info) ? layout_from(call, outputs.size(), inputs, rows) : RowLayout());
      layouts[port.info] = merged(layouts[port.info], outputs.back());
    }
    if (std::ranges::count(outputs, RowLayout::mixed()) > 0 ||
        (!has_axis_rule(*node.op) && !rule_keeps_rows(call, inputs, outputs, rows))) {
      log_debug(message(call.name(), " may mix the rows of a batch, so each row is differentiated by itself."));
      return false;
    }
  }
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const RowLayout layout = paths.wanted(target_entries[i]) ? layouts[target_entries[i]] : RowLayout();
    if (layout != RowLayout::none() && layout != RowLayout::along(0, targets[i].shape(), rows)) return false;
  }
  return true;
}

}  // namespace tapegrad::detail

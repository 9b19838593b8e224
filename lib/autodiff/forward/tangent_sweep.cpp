#include "autodiff/forward/tangent_sweep.hpp"

#include <algorithm>

#include "autodiff/forward/tangent.hpp"

namespace tapegrad::detail {
namespace {

pool::Vector<TapeEntry*> checked_targets(std::string_view op, Tape& tape, const Source& source,
                                         std::span<const Tensor> targets) {
  const Derivatives no_cotangents(targets.size());
  tape.check_request({op, targets, no_cotangents, {&source, 1}, Unconnected::zero});
  pool::Vector<TapeEntry*> entries;
  for (const Tensor& target : targets) entries.push_back(tape.recording().find(target));
  return entries;
}

}  // namespace

bool can_push_forward(const OpDefinition& op) { return !op.reverse_decides && (op.forward || op.own_rules); }

TangentSweep::TangentSweep(std::string_view op, Tape& tape, const Source& source, std::span<const Tensor> targets)
    : tape_(tape),
      targets_(checked_targets(op, tape, source, targets)),
      source_(tape.recording().find(key_of(source))),
      paths_(tape.recording(), targets_, {&source_, 1}, {.recorder = &tape}) {
  const Pause not_its_own(tape_);
  is_singular_ = paths_.first_singular() != Paths::none;
  // Going backwards, a value needs a register from its last use up to the node that makes it.
  pool::Vector<std::size_t> free;
  const auto reserve = [&](const ValueInfo* entry) {
    if (!paths_.wanted(entry) || registers_.contains(entry)) return;
    if (free.empty()) free.push_back(register_count_++);
    registers_[entry] = free.back();
    free.pop_back();
  };
  for (const TapeEntry* target : targets_) reserve(target);
  for (const std::size_t place : paths_.places()) {
    for (const Port& output : paths_.node(place).outputs()) {
      if (paths_.wanted(output.info)) free.push_back(registers_.at(output.info));
    }
    for (const Port& input : paths_.node(place).inputs()) reserve(input.info);
  }
}

bool TangentSweep::is_possible() const {
  return std::ranges::all_of(paths_.places(),
                             [&](std::size_t place) { return can_push_forward(*paths_.node(place).op); });
}

Derivatives TangentSweep::operator()(const Tensor& tangent) const {
  const Pause not_its_own(tape_);
  Derivatives tangents(register_count_), given, results;
  pool::Vector<Zeros> zeros(is_singular_ ? register_count_ : 0), given_zeros, found_zeros;
  if (paths_.wanted(source_)) tangents[registers_.at(source_)] = tangent;
  const std::span places = paths_.places();
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    Node& node = paths_.node(*place);
    given.assign(node.input_count, {});
    if (is_singular_) {
      given_zeros.assign(node.input_count, {});
      found_zeros.assign(node.output_count, {});
    }
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (!paths_.wanted(node.inputs()[i].info)) continue;
      const std::size_t held_in = registers_.at(node.inputs()[i].info);
      given[i] = tangents[held_in];
      if (is_singular_) given_zeros[i] = zeros[held_in];
    }
    const OpCall call = paths_.call_of(node);
    results = is_singular_ ? push_forward(call, given, {given_zeros, found_zeros}) : push_forward(call, given);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!paths_.wanted(node.outputs()[i].info)) continue;
      const std::size_t held_in = registers_.at(node.outputs()[i].info);
      tangents[held_in] = std::move(results[i]);
      if (is_singular_) zeros[held_in] = std::move(found_zeros[i]);
    }
  }
  results.clear();
  for (const TapeEntry* target : targets_)
    results.push_back(paths_.wanted(target) ? tangents[registers_.at(target)] : Tensor());
  return results;
}

}  // namespace tapegrad::detail

#include "train/item_tensors.hpp"

#include <algorithm>

#include "core/block.hpp"
#include "core/fail.hpp"
#include "dispatch/variable_state.hpp"
#include "io/safetensors_header.hpp"
#include "ops/generator_state.hpp"
#include "train/saved_batches.hpp"

namespace tapegrad::detail {
namespace {

Tensor integers(const Shape& shape, std::initializer_list<std::int64_t> values) {
  Tensor x = allocate_on_host(save_op, shape, int64);
  std::ranges::copy(values, data_of<std::int64_t>(x));
  return x;
}

/// Words for those of `variables` that have no name, or none if all have.
std::string strangers_among(const std::vector<Variable>& variables, const NamesByVariable& names) {
  constexpr std::size_t most_shown = 5;
  std::string words;
  std::size_t count = 0;
  for (const Variable& variable : variables) {
    if (names.contains(&state_of(variable))) continue;
    if (++count <= most_shown) words += message(count > 1 ? ", " : "", describe(variable));
  }
  return count > most_shown ? message(words, " and ", count - most_shown, " more") : words;
}

std::vector<SavedState::Slots> take_slots(Restoration& restoration, const std::string& prefix,
                                          const VariablesByName& variables) {
  std::vector<SavedState::Slots> all;
  std::map<const VariableState*, std::size_t> places;
  for (const auto& [rest, x] : restoration.take_all(prefix)) {
    const std::size_t slash = rest.find('/');
    const auto found = slash == std::string::npos ? variables.end() : variables.find(rest.substr(slash + 1));
    if (found == variables.end()) {
      restoration.note_extra(prefix + rest);
      continue;
    }
    const auto [place, is_new] = places.try_emplace(&state_of(found->second), all.size());
    if (is_new) all.push_back({found->second, {}});
    if (!all[place->second].tensors.emplace(rest.substr(0, slash), x).second) {
      restoration.note(message(in_quotes(prefix + rest), " is for a variable that has that slot under another name"));
    }
  }
  return all;
}

}  // namespace

void save_generator(FileContents& contents, const std::string& name, const random::Generator& generator) {
  const StreamPosition position = GeneratorAccess::state(generator).advance(0);
  contents.tensors[name] =
      integers({2}, {static_cast<std::int64_t>(position.key), static_cast<std::int64_t>(position.counter)});
}

void restore_generator(Restoration& restoration, const std::string& name, const random::Generator& generator) {
  GeneratorState* state = &GeneratorAccess::state(generator);
  const Tensor x = restoration.take_for(state, name, int64, {2});
  if (!x.defined()) return;
  const StreamPosition position{data_of<std::uint64_t>(x)[0], data_of<std::uint64_t>(x)[1]};
  restoration.plan([=] { return [=] { state->move_to(position); }; });
}

void save_batches(FileContents& contents, const std::string& name, const AnyBatches& batches) {
  for (const auto& [field, value] : BatchesAccess::save(batches)) {
    contents.tensors[message(name, "/", field)] = integers({}, {value});
  }
}

void restore_batches(Restoration& restoration, const std::string& name, const AnyBatches& batches) {
  SavedBatches saved = BatchesAccess::save(batches);
  for (auto& [field, value] : saved) {
    const Tensor x = restoration.take(message(name, "/", field), int64, {});
    if (x.defined()) value = *data_of<std::int64_t>(x);
  }
  for (const std::string& fault : BatchesAccess::mismatches(batches, saved)) {
    restoration.note(message(in_quotes(name), ": ", fault));
  }
  restoration.plan([=] { return [=] { BatchesAccess::restore(batches, saved); }; });
}

void save_optimizer(FileContents& contents, const std::string& name, const SavedState& state,
                    const NamesByVariable& names) {
  if (const std::string strangers = strangers_among(state.trained, names); !strangers.empty()) {
    fail<ValueError>(save_op, "the optimizer ", in_quotes(name), " trains ", strangers,
                     ", which the checkpoint does not hold. Add every variable that it trains.");
  }
  if (!strangers_among(state.plateau_state, names).empty()) {
    fail<ValueError>(save_op, "the optimizer ", in_quotes(name),
                     " follows a ReduceOnPlateau, which the checkpoint does not hold. Add it beside the optimizer.");
  }
  contents.metadata["optimizer:" + name] = state.kind;
  contents.tensors[name + "/iterations"] = integers({}, {state.iterations});
  for (const auto& [field, x] : state.tensors) contents.tensors[message(name, "/state/", field)] = x;
  for (const auto& [variable, tensors] : state.slots) {
    const std::string& path = names.at(&state_of(variable));
    for (const auto& [slot, x] : tensors) contents.tensors[message(name, "/slots/", slot, "/", path)] = x;
  }
}

void restore_optimizer(Restoration& restoration, const std::string& name, Resumable& optimizer,
                       const VariablesByName& variables) {
  const std::string* kind = restoration.metadata("optimizer:" + name);
  if (!kind) return restoration.note(message("the optimizer ", in_quotes(name), " is missing from the file"));
  const Tensor iterations = restoration.take(name + "/iterations", int64, {});
  const SavedState state{*kind, iterations.defined() ? *data_of<std::int64_t>(iterations) : 0,
                         restoration.take_all(name + "/state/"), take_slots(restoration, name + "/slots/", variables)};
  for (const std::string& fault : optimizer.mismatches(state)) restoration.note(message(in_quotes(name), ": ", fault));
  restoration.plan([&optimizer, state] { return optimizer.prepare_restore(state); });
}

}  // namespace tapegrad::detail

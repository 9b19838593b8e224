// The tensors that stand for each kind of state. docs/checkpoints.md states their names, which are for good.
#include <algorithm>
#include <set>

#include <tapegrad/train/checkpoint.hpp>

#include "core/block.hpp"
#include "core/fail.hpp"
#include "core/memory_errors.hpp"
#include "dispatch/variable_state.hpp"
#include "io/safetensors_file.hpp"
#include "ops/generator_state.hpp"
#include "optim/saved_state.hpp"
#include "train/restoration.hpp"
#include "train/saved_batches.hpp"

namespace tapegrad {
namespace detail {
namespace {

constexpr std::string_view save_op = "Checkpoint::save";
constexpr std::string_view restore_op = "Checkpoint::restore";

/// The variable's own value, whatever a `Substitute` would give, and unseen by tapes.
Tensor snapshot_of(const Variable& variable) {
  VariableState& state = state_of(variable);
  const std::scoped_lock lock(state.mutex);
  return alias(state.value);
}

Tensor integers(const Shape& shape, std::initializer_list<std::int64_t> values) {
  Tensor x = allocate_on_host(save_op, shape, int64);
  std::ranges::copy(values, data_of<std::int64_t>(x));
  return x;
}

void claim_name(std::string_view op, std::set<std::string>& names, const std::string& name) {
  if (!names.insert(name).second) fail<ValueError>(op, "two things are named ", in_quotes(name), ". Rename one.");
}

std::set<std::string> distinct_names(std::string_view op, const NamedVariables& variables) {
  std::set<std::string> names;
  for (const auto& [name, variable] : variables) {
    if (name.empty()) fail<ValueError>(op, describe(variable), " has no name. Give it one.");
    claim_name(op, names, name);
  }
  return names;
}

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

using VariablesByName = std::map<std::string, Variable>;

void save_optimizer(FileContents& contents, const std::string& name, Resumable& optimizer,
                    const VariablesByName& variables) {
  // Of a variable's names, the first in order stands.
  std::map<const VariableState*, std::string> names;
  for (const auto& [path, variable] : variables) names.try_emplace(&state_of(variable), path);

  const SavedState state = optimizer.save();
  contents.metadata["optimizer:" + name] = state.kind;
  contents.tensors[name + "/iterations"] = integers({}, {state.iterations});
  for (const auto& [field, x] : state.tensors) contents.tensors[message(name, "/state/", field)] = x;
  std::string strangers;
  for (const SavedState::Slots& slots : state.slots) {
    const auto path = names.find(&state_of(slots.variable));
    if (path == names.end()) {
      strangers += message(strangers.empty() ? "" : ", ", describe(slots.variable));
      continue;
    }
    for (const auto& [slot, x] : slots.tensors) contents.tensors[message(name, "/slots/", slot, "/", path->second)] = x;
  }
  if (!strangers.empty()) {
    fail<ValueError>(save_op, "the optimizer ", in_quotes(name), " has state for ", strangers,
                     ", which the checkpoint does not hold. Add every variable that it trains.");
  }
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

}  // namespace

struct CheckpointAccess {
  using Items = std::vector<Checkpoint::Item>;

  static void check(const Items& items) {
    constexpr std::string_view op = "Checkpoint";
    std::set<std::string> names;
    std::map<const void*, std::string> owners;
    for (const Checkpoint::Item& item : items) {
      if (item.name_.empty() || item.name_.find_first_of("./") != std::string::npos) {
        fail<ValueError>(op, "a name cannot be empty or have a '.' or a '/', as ", in_quotes(item.name_),
                         " does. Use another.");
      }
      claim_name(op, names, item.name_);
      std::set<std::string> paths = distinct_names(op, item.variables_);
      for (const auto& [path, generator] : item.generators_) claim_name(op, paths, path);
      const void* identity = item.batches_ ? BatchesAccess::identity(*item.batches_) : item.optimizer_.get();
      if (identity && !owners.emplace(identity, item.name_).second) {
        fail<ValueError>(op, in_quotes(owners[identity]), " and ", in_quotes(item.name_),
                         " are handles to one thing. List it once.");
      }
    }
  }

  static VariablesByName variables_of(const Items& items) {
    VariablesByName variables;
    for (const Checkpoint::Item& item : items) variables.insert(item.variables_.begin(), item.variables_.end());
    return variables;
  }

  static FileContents contents_of(const Items& items) {
    const VariablesByName variables = variables_of(items);
    FileContents contents;
    for (const Checkpoint::Item& item : items) {
      for (const auto& [name, variable] : item.variables_) contents.tensors[name] = snapshot_of(variable);
      for (const auto& [name, generator] : item.generators_) save_generator(contents, name, generator);
      if (item.optimizer_) save_optimizer(contents, item.name_, *item.optimizer_, variables);
      if (item.batches_) save_batches(contents, item.name_, *item.batches_);
    }
    return contents;
  }

  static bool has_owner_of(const Items& items, std::string_view tensor_name) {
    const std::string_view owner = tensor_name.substr(0, tensor_name.find_first_of("./"));
    return std::ranges::any_of(items, [&](const Checkpoint::Item& item) { return item.name_ == owner; });
  }

  static void claim(const Items& items, Restoration& restoration) {
    const VariablesByName variables = variables_of(items);
    for (const Checkpoint::Item& item : items) {
      for (const auto& [name, variable] : item.variables_) restoration.assign(name, variable);
      for (const auto& [name, generator] : item.generators_) restore_generator(restoration, name, generator);
      if (item.optimizer_) restore_optimizer(restoration, item.name_, *item.optimizer_, variables);
      if (item.batches_) restore_batches(restoration, item.name_, *item.batches_);
    }
  }
};

}  // namespace detail

using detail::CheckpointAccess;

Checkpoint::Item::Item(std::string name, const Variable& variable)
    : name_(std::move(name)), variables_{{name_, variable}} {}

Checkpoint::Item::Item(std::string name, const std::vector<Variable>& variables) : name_(std::move(name)) {
  for (const Variable& variable : variables) add(std::to_string(variables_.size()), variable);
}

Checkpoint::Item::Item(std::string name, std::initializer_list<Variable> variables)
    : Item(std::move(name), std::vector(variables)) {}

Checkpoint::Item::Item(std::string name, const optim::Optimizer& optimizer)
    : name_(std::move(name)), optimizer_(detail::resumable_of(optimizer)) {}

Checkpoint::Item::Item(std::string name, const optim::LBFGS& optimizer)
    : name_(std::move(name)), optimizer_(detail::resumable_of(optimizer)) {}

Checkpoint::Item::Item(std::string name, const random::Generator& generator)
    : name_(std::move(name)), generators_{{name_, generator}} {}

Checkpoint::Item::Item(std::string name, const AnyBatches& batches) : name_(std::move(name)), batches_(batches) {}

void Checkpoint::Item::add(const std::string& path, const Variable& variable) {
  if (path.empty()) {
    detail::fail<ValueError>("Checkpoint", "in ", detail::in_quotes(name_), ", ", detail::describe(variable),
                             " has no name. Give it one, or pass the variables as a list.");
  }
  variables_.emplace_back(name_ + "." + path, variable);
}

void Checkpoint::Item::add(const std::string& path, const random::Generator& generator) {
  generators_.emplace_back(name_ + "." + path, generator);
}

Checkpoint::Checkpoint(std::vector<Item> items) : items_(std::move(items)) { CheckpointAccess::check(items_); }

void Checkpoint::save(const std::filesystem::path& path) const {
  if (!detail::updates_allowed()) return;
  detail::write_checkpoint_file(detail::save_op, path, CheckpointAccess::contents_of(items_));
}

void Checkpoint::restore(const std::filesystem::path& path, const RestoreOptions& options) const {
  constexpr std::string_view op = detail::restore_op;
  const auto wanted = [&](const std::string& name) { return CheckpointAccess::has_owner_of(items_, name); };
  detail::with_memory_errors(op, path.native(), [&] {
    detail::Restoration restoration(op, path, detail::read_checkpoint_file(op, path, wanted), options);
    CheckpointAccess::claim(items_, restoration);
    restoration.commit();
  });
}

void save_weights(const std::filesystem::path& path, const detail::NamedVariables& variables) {
  constexpr std::string_view op = "save_weights";
  detail::distinct_names(op, variables);
  if (!detail::updates_allowed()) return;
  std::map<std::string, Tensor> tensors;
  for (const auto& [name, variable] : variables) tensors[name] = detail::snapshot_of(variable);
  const detail::SafetensorsHeader header = detail::lay_out_safetensors(op, tensors);
  detail::write_safetensors_file(op, path, detail::format_safetensors_header(op, header), header, tensors);
}

void load_weights(const std::filesystem::path& path, const detail::NamedVariables& variables,
                  const RestoreOptions& options) {
  constexpr std::string_view op = "load_weights";
  const std::set<std::string> names = detail::distinct_names(op, variables);
  const auto wanted = [&](const std::string& name) { return names.contains(name); };
  detail::with_memory_errors(op, path.native(), [&] {
    detail::Restoration restoration(op, path, detail::read_weights_file(op, path, wanted), options);
    for (const auto& [name, variable] : variables) restoration.assign(name, variable);
    restoration.commit();
  });
}

}  // namespace tapegrad

#include <algorithm>
#include <set>

#include <tapegrad/train/checkpoint.hpp>

#include "core/block.hpp"
#include "core/fail.hpp"
#include "core/memory_errors.hpp"
#include "dispatch/variable_state.hpp"
#include "nn/member_visitor.hpp"
#include "nn/named_handles.hpp"
#include "nn/roster.hpp"
#include "ops/generator_state.hpp"
#include "optim/saved_state.hpp"
#include "optim/snapshot.hpp"
#include "train/distinct_names.hpp"
#include "train/divergence.hpp"
#include "train/item_tensors.hpp"
#include "train/restoration.hpp"
#include "train/saved_batches.hpp"
#include "train/saved_streams.hpp"

namespace tapegrad {
namespace detail {
namespace {

constexpr std::string_view restore_op = "Checkpoint::restore";
constexpr const char* default_stream = "default_generator";

Role role_of(const Variable& variable, bool is_in_module, bool is_trained) {
  if (is_trained || (is_in_module && variable.trainable())) return Role::learned;
  return is_in_module || variable.trainable() ? Role::parameter : Role::own_data;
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

  /// The items with the members that their modules now have, which must be all of their state.
  static Items present(const Checkpoint& checkpoint) {
    Items items = checkpoint.items_;
    for (Checkpoint::Item& item : items) item.list_members();
    check(items);
    check_modules(items);
    return items;
  }

  static void check_modules(const Items& items) {
    std::vector<const void*> held;
    for (const Checkpoint::Item& item : items) {
      for (const auto& [name, variable] : item.variables_) held.push_back(identity_of(variable));
      for (const auto& [name, generator] : item.generators_) held.push_back(identity_of(generator));
    }
    const auto roster = std::make_shared<const Roster>("Checkpoint", Coverage::all, std::move(held),
                                                       "Or add it to the checkpoint under a name of its own.");
    for (const Checkpoint::Item& item : items) {
      if (const auto module = item.module_ ? item.module_() : std::nullopt) check_complete(roster, *module);
    }
  }

  /// Each generator under its key in the metadata, the default one first.
  static std::vector<std::pair<std::string, random::Generator>> streams_of(const Items& items) {
    std::vector<std::pair<std::string, random::Generator>> streams{{default_stream, random::default_generator()}};
    for (const Checkpoint::Item& item : items) {
      for (const auto& [name, generator] : item.generators_) streams.emplace_back("generator:" + name, generator);
    }
    return streams;
  }

  static Tensor positions_of(const Items& items) {
    const auto streams = streams_of(items);
    Tensor positions = allocate_on_host(save_op, {streams.size(), 2}, int64);
    for (auto* next = data_of<StreamPosition>(positions); const auto& [key, generator] : streams) {
      *next++ = GeneratorAccess::state(generator).advance(0);
    }
    return positions;
  }

  static bool has_optimizer(const Items& items) {
    return std::ranges::any_of(items, [](const Checkpoint::Item& item) { return item.optimizer_ != nullptr; });
  }

  static void save_streams(FileContents& contents, const Items& items, const Tensor& positions) {
    const auto streams = streams_of(items);
    const std::size_t processes = static_cast<std::size_t>(positions.shape()[0]) / streams.size();
    const bool holds_default =
        has_optimizer(items) || std::ranges::any_of(items, &Checkpoint::Item::uses_default_generator_);
    for (std::size_t i = 0; i < streams.size(); ++i) {
      // A generator that is listed has a tensor, which is enough for one process.
      if (i == 0 ? !holds_default : processes == 1) continue;
      std::vector<StreamPosition> by_process(processes);
      for (std::size_t process = 0; process < processes; ++process) {
        by_process[process] = data_of<StreamPosition>(positions)[process * streams.size() + i];
      }
      contents.metadata[streams[i].first] = streams_text(by_process);
    }
  }

  static std::map<std::string, Role> roles_of(const Items& items, const std::set<const VariableState*>& trained) {
    std::map<std::string, Role> roles;
    for (const Checkpoint::Item& item : items) {
      for (const auto& [name, variable] : item.variables_) {
        roles[name] = role_of(variable, item.module_ != nullptr, trained.contains(&state_of(variable)));
      }
    }
    return roles;
  }

  /// `positions` is undefined for a job of one process.
  static void save(const Checkpoint& checkpoint, const std::filesystem::path& path, const SaveOptions& options,
                   const Tensor& positions) {
    if (!updates_allowed()) return;
    const Items items = present(checkpoint);
    // Of a variable's names, the first in order stands.
    NamesByVariable names;
    for (const auto& [name, variable] : variables_of(items)) names.try_emplace(&state_of(variable), name);

    FileContents contents;
    std::set<const VariableState*> trained;
    for (const Checkpoint::Item& item : items) {
      for (const auto& [name, variable] : item.variables_) contents.tensors[name] = snapshot_of(variable);
      for (const auto& [name, generator] : item.generators_) save_generator(contents, name, generator);
      if (item.batches_) save_batches(contents, item.name_, *item.batches_);
      if (!item.optimizer_) continue;
      const SavedState state = item.optimizer_->save();
      save_optimizer(contents, item.name_, state, names);
      for (const Variable& variable : state.trained) trained.insert(&state_of(variable));
    }
    save_streams(contents, items, positions.defined() ? positions : positions_of(items));
    if (!options.allow_non_finite) check_not_diverged(save_op, path, contents.tensors, roles_of(items, trained));
    write_checkpoint_file(save_op, path, contents);
  }

  static void claim(const Items& items, Restoration& restoration, const RestoreOptions& options, Process process) {
    // A program that takes only the weights of a run is not resuming it.
    if (has_optimizer(items) || !options.ignore_extra) {
      restore_stream(restoration, default_stream, random::default_generator(), process);
    }
    const VariablesByName variables = variables_of(items);
    for (const Checkpoint::Item& item : items) {
      for (const auto& [name, variable] : item.variables_) restoration.assign(name, variable);
      for (const auto& [name, generator] : item.generators_) {
        restore_generator(restoration, name, generator);
        restore_stream(restoration, "generator:" + name, generator, process);
      }
      if (item.optimizer_) restore_optimizer(restoration, item.name_, *item.optimizer_, variables);
      if (item.batches_) restore_batches(restoration, item.name_, *item.batches_);
    }
  }

  static void restore(const Checkpoint& checkpoint, const std::filesystem::path& path, const RestoreOptions& options,
                      Process process) {
    const Items items = present(checkpoint);
    std::set<std::string> owners;
    for (const Checkpoint::Item& item : items) owners.insert(item.name_);
    const auto wanted = [&](const std::string& name) {
      return owners.contains(name.substr(0, name.find_first_of("./")));
    };
    with_memory_errors(restore_op, path.native(), [&] {
      Restoration restoration(restore_op, path, read_checkpoint_file(restore_op, path, wanted), options);
      claim(items, restoration, options, process);
      restoration.commit();
    });
  }
};

Tensor stream_positions(const Checkpoint& checkpoint) {
  return CheckpointAccess::positions_of(CheckpointAccess::present(checkpoint));
}

void save_for_job(const Checkpoint& checkpoint, const std::filesystem::path& path, const SaveOptions& options,
                  const Tensor& positions) {
  CheckpointAccess::save(checkpoint, path, options, positions);
}

void restore_in_job(const Checkpoint& checkpoint, const std::filesystem::path& path, const RestoreOptions& options,
                    Process process) {
  CheckpointAccess::restore(checkpoint, path, options, process);
}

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

void Checkpoint::Item::list_members() {
  const auto module = module_ ? module_() : std::nullopt;
  if (!module) return;
  const detail::NamedHandles members = detail::named_handles_of(*module);
  variables_.clear();
  generators_.clear();
  for (const auto& [path, variable] : members.variables) add(path, variable);
  for (const auto& [path, generator] : members.generators) add(path, generator);
  uses_default_generator_ = members.uses_default_generator;
}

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

Checkpoint::Checkpoint(std::vector<Item> items) : items_(std::move(items)) {
  CheckpointAccess::check(items_);
  CheckpointAccess::check_modules(items_);
}

void Checkpoint::save(const std::filesystem::path& path, const SaveOptions& options) const {
  CheckpointAccess::save(*this, path, options, Tensor());
}

void Checkpoint::restore(const std::filesystem::path& path, const RestoreOptions& options) const {
  detail::restore_in_job(*this, path, options, {});
}

}  // namespace tapegrad

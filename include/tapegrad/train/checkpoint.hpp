// Saving the state of a training run, and taking it up again.
#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <tapegrad/dispatch/variable.hpp>
#include <tapegrad/nn/module.hpp>
#include <tapegrad/ops/random.hpp>
#include <tapegrad/train/batches.hpp>

namespace tapegrad {

namespace optim {
class LBFGS;
class Optimizer;
}  // namespace optim

namespace detail {

class Resumable;
struct CheckpointAccess;

using NamedVariables = std::vector<std::pair<std::string, Variable>>;

template <class T>
concept NamesVariables = requires(const T& holder) {
  { holder.named_variables() } -> std::convertible_to<NamedVariables>;
};

template <class T>
concept HasVariables = NamesVariables<T> || requires(const T& holder) {
  { holder.variables() } -> std::convertible_to<std::vector<Variable>>;
};

template <class Derived>
void is_of_module(NamedVariables (nn::Module<Derived>::*)() const);

/// A module that leaves the naming of its variables to its base.
template <class T>
concept NamedByMembers = requires { detail::is_of_module(&T::named_variables); };

template <HasVariables Holder>
NamedVariables variables_by_name(const Holder& holder) {
  if constexpr (NamesVariables<Holder>) {
    return holder.named_variables();
  } else {
    NamedVariables named;
    for (const Variable& variable : holder.variables()) named.emplace_back(variable.name(), variable);
    return named;
  }
}

}  // namespace detail

struct SaveOptions {
  /// Whether to save weights that hold a NaN or an infinity, which are otherwise taken for a run that has diverged.
  bool allow_non_finite = false;
};

struct RestoreOptions {
  /// Whether the file may hold more than is asked for, as when only the weights of a training run are wanted.
  bool ignore_extra = false;
};

/// Named handles, whose state it saves to one safetensors file and restores from it. With an optimizer, or a layer
/// that draws from the default generator, it holds that generator too.
///
///     Checkpoint checkpoint({{"net", net}, {"adam", adam}});
class TAPEGRAD_API Checkpoint {
 public:
  /// A handle under a name, which is not empty and has no '.' or '/'.
  class TAPEGRAD_API Item {
   public:
    Item(std::string name, const Variable& variable);
    Item(std::string name, const std::vector<Variable>& variables);
    Item(std::string name, std::initializer_list<Variable> variables);
    Item(std::string name, const optim::Optimizer& optimizer);
    Item(std::string name, const optim::LBFGS& optimizer);
    Item(std::string name, const random::Generator& generator);
    Item(std::string name, const AnyBatches& batches);

    /// The variables and generators that a module has at each save and restore, or the present ones of anything else
    /// with `named_variables()` or with distinctly named `variables()`.
    template <detail::HasVariables Holder>
    Item(std::string name, const Holder& holder) : name_(std::move(name)) {
      if constexpr (detail::NamedByMembers<Holder>) {
        module_ = detail::ModuleAccess::tracker(holder);
        list_members();
      } else {
        for (const auto& [path, variable] : detail::variables_by_name(holder)) add(path, variable);
        if constexpr (requires { holder.named_generators(); }) {
          for (const auto& [path, generator] : holder.named_generators()) add(path, generator);
        }
      }
    }

   private:
    friend struct detail::CheckpointAccess;

    void list_members();
    void add(const std::string& path, const Variable& variable);
    void add(const std::string& path, const random::Generator& generator);

    std::string name_;
    detail::ModuleTracker module_;
    bool uses_default_generator_ = false;
    detail::NamedVariables variables_;
    std::vector<std::pair<std::string, random::Generator>> generators_;
    std::shared_ptr<detail::Resumable> optimizer_;
    std::optional<AnyBatches> batches_;
  };

  explicit Checkpoint(std::vector<Item> items);

  /// Replaces the file whole or not at all, and returns once it is on the disk. It is a `ValueError` if the run has
  /// diverged, or if the items lack a variable that one of their optimizers trains or a plateau that it follows.
  void save(const std::filesystem::path& path, const SaveOptions& options = {}) const;

  /// Gives every item its saved state. If the file is damaged or does not match, a `FileError` lists every reason and
  /// nothing has changed.
  void restore(const std::filesystem::path& path, const RestoreOptions& options = {}) const;

 private:
  friend struct detail::CheckpointAccess;

  std::vector<Item> items_;
};

namespace detail {

/// One of the processes of a job. They share a checkpoint, but each has its own place in each generator's stream.
struct Process {
  std::size_t index = 0;
  std::size_t count = 1;
};

/// This process's places, as `int64[generators, 2]`.
TAPEGRAD_API Tensor stream_positions(const Checkpoint& checkpoint);
/// `positions` has the rows of one process after another.
TAPEGRAD_API void save_for_job(const Checkpoint& checkpoint, const std::filesystem::path& path,
                               const SaveOptions& options, const Tensor& positions);
TAPEGRAD_API void restore_in_job(const Checkpoint& checkpoint, const std::filesystem::path& path,
                                 const RestoreOptions& options, Process process);

}  // namespace detail

/// Writes variables to a plain safetensors file, under the names given. It is a `ValueError` if they have diverged.
TAPEGRAD_API void save_weights(const std::filesystem::path& path,
                               const std::vector<std::pair<std::string, Variable>>& variables,
                               const SaveOptions& options = {});

/// Assigns to each variable the tensor of its name in a plain safetensors file. If the file does not match, a
/// `FileError` lists every reason and nothing has changed.
TAPEGRAD_API void load_weights(const std::filesystem::path& path,
                               const std::vector<std::pair<std::string, Variable>>& variables,
                               const RestoreOptions& options = {});

/// The same for the variables of a module or a loaded model, under their own names.
template <detail::HasVariables Holder>
void save_weights(const std::filesystem::path& path, const Holder& holder, const SaveOptions& options = {}) {
  save_weights(path, detail::variables_by_name(holder), options);
}

/// The same for the variables of a module or a loaded model, under their own names.
template <detail::HasVariables Holder>
void load_weights(const std::filesystem::path& path, const Holder& holder, const RestoreOptions& options = {}) {
  load_weights(path, detail::variables_by_name(holder), options);
}

}  // namespace tapegrad

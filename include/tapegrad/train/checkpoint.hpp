// Saving the state of a training run, and taking it up again.
#pragma once

#include <concepts>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <tapegrad/dispatch/variable.hpp>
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

struct RestoreOptions {
  /// Whether the file may hold more than is asked for, as when only the weights of a training run are wanted.
  bool ignore_extra = false;
};

/// Named handles, whose state it saves to one safetensors file and restores from it.
///
///     Checkpoint checkpoint({{"net", net}, {"adam", adam}, {"random", random::default_generator()}});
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

    /// The variables and generators that a module has now, or those of anything else with `named_variables()` or with
    /// distinctly named `variables()`.
    template <detail::HasVariables Holder>
    Item(std::string name, const Holder& holder) : name_(std::move(name)) {
      for (const auto& [path, variable] : detail::variables_by_name(holder)) add(path, variable);
      if constexpr (requires { holder.named_generators(); }) {
        for (const auto& [path, generator] : holder.named_generators()) add(path, generator);
      }
    }

   private:
    friend struct detail::CheckpointAccess;

    void add(const std::string& path, const Variable& variable);
    void add(const std::string& path, const random::Generator& generator);

    std::string name_;
    detail::NamedVariables variables_;
    std::vector<std::pair<std::string, random::Generator>> generators_;
    std::shared_ptr<detail::Resumable> optimizer_;
    std::optional<AnyBatches> batches_;
  };

  explicit Checkpoint(std::vector<Item> items);

  /// Replaces the file whole or not at all, and returns once it is on the disk. Every variable that an optimizer has
  /// state for must be among the items.
  void save(const std::filesystem::path& path) const;

  /// Gives every item its saved state. If the file is damaged or does not match, a `FileError` lists every reason and
  /// nothing has changed.
  void restore(const std::filesystem::path& path, const RestoreOptions& options = {}) const;

 private:
  std::vector<Item> items_;
};

/// Writes variables to a plain safetensors file, under the names given.
TAPEGRAD_API void save_weights(const std::filesystem::path& path,
                               const std::vector<std::pair<std::string, Variable>>& variables);

/// Assigns to each variable the tensor of its name in a plain safetensors file. If the file does not match, a
/// `FileError` lists every reason and nothing has changed.
TAPEGRAD_API void load_weights(const std::filesystem::path& path,
                               const std::vector<std::pair<std::string, Variable>>& variables,
                               const RestoreOptions& options = {});

/// The same for the variables of a module or a loaded model, under their own names.
template <detail::HasVariables Holder>
void save_weights(const std::filesystem::path& path, const Holder& holder) {
  save_weights(path, detail::variables_by_name(holder));
}

/// The same for the variables of a module or a loaded model, under their own names.
template <detail::HasVariables Holder>
void load_weights(const std::filesystem::path& path, const Holder& holder, const RestoreOptions& options = {}) {
  load_weights(path, detail::variables_by_name(holder), options);
}

}  // namespace tapegrad

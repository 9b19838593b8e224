// Detects state that a module holds outside its members, such as a variable that a lambda captures. Listing, cloning or
// saving the module would silently leave it out. A handle here is a Variable or a Generator.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/nn/sequential.hpp>

namespace tapegrad::detail {

/// A weak reference to a variable or a generator.
class WeakHandle {
 public:
  enum class Kind { trainable_variable, other_variable, generator };

  explicit WeakHandle(const Variable& variable);
  explicit WeakHandle(const random::Generator& generator);

  const void* identity() const { return identity_; }
  Kind kind() const { return kind_; }
  bool expired() const { return state_.expired(); }
  std::string description() const;

 private:
  std::weak_ptr<void> state_;
  const void* identity_;
  Kind kind_;
};

using HandleListener = std::function<void(const WeakHandle&)>;

/// Runs `copy`, and calls `listener` for each handle that it copies.
void find_copied_handles(const std::function<void()>& copy, const HandleListener& listener);

/// The identities of the handles among the members, sorted.
std::vector<const void*> member_identities(AnyLayer& layer);

/// The kinds of handle that an operation must not leave out.
enum class Coverage { trainable_variables, variables, generators, all };

/// The handles that an operation such as `clone` found in a module, and took to be all of its state.
class Roster {
 public:
  /// `op` must outlive the roster. `other_way_out` is extra advice for the error message, if the operation has any.
  Roster(std::string_view op, Coverage coverage, std::vector<const void*> identities,
         std::string_view other_way_out = {});

  std::string_view op() const { return op_; }
  bool misses(const WeakHandle& handle) const;
  /// Throws the error for a missed `handle`. `holder` names what has it, as in "the module".
  [[noreturn]] void refuse(std::string_view holder, const WeakHandle& handle) const;

 private:
  std::string_view op_;
  Coverage coverage_;
  std::vector<const void*> identities_;
  std::string_view other_way_out_;
};

/// Throws if the module has state that the roster misses. State that a Sequential's layer reaches through a reference
/// is found only when the layer is called, so each layer keeps the roster, and a later call may throw.
void check_complete(const std::shared_ptr<const Roster>& roster, ModuleReference module);

/// The same for a roster of the module's own members.
void check_complete(std::string_view op, Coverage coverage, ModuleReference module);

}  // namespace tapegrad::detail

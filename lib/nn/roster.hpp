// Finding the state that a module has outside its members, which a list, a clone or a file would lose.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/nn/sequential.hpp>

namespace tapegrad::detail {

/// A variable or a generator, which this does not keep alive.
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

/// Runs `copy`, and tells of the handles that it copies.
void find_copied_handles(const std::function<void()>& copy, const HandleListener& listener);

/// The identities of the handles among the members, sorted.
std::vector<const void*> member_identities(AnyLayer& layer);

/// The handles that an op must not leave out.
enum class Coverage { trainable_variables, variables, generators, all };

/// The handles that an op, such as `clone`, has taken for the whole state of a module.
class Roster {
 public:
  /// `op` must last. `other_way_out` is a sentence for the error, if the op has one of its own.
  Roster(std::string_view op, Coverage coverage, std::vector<const void*> identities,
         std::string_view other_way_out = {});

  std::string_view op() const { return op_; }
  bool misses(const WeakHandle& handle) const;
  /// `holder` names what has the handle, as in "the module".
  [[noreturn]] void refuse(std::string_view holder, const WeakHandle& handle) const;

 private:
  std::string_view op_;
  Coverage coverage_;
  std::vector<const void*> identities_;
  std::string_view other_way_out_;
};

/// Throws if the module has state that the roster misses. What a layer of a Sequential reaches through a reference
/// shows only when it is called, so such layers keep the roster, and may throw then.
void check_complete(const std::shared_ptr<const Roster>& roster, ModuleReference module);

/// The same for a roster of the module's own members.
void check_complete(std::string_view op, Coverage coverage, ModuleReference module);

}  // namespace tapegrad::detail

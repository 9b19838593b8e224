#include "ops/registry.hpp"

#include <map>
#include <mutex>

#include <tapegrad/dispatch/op_registry.hpp>

#include "core/fail.hpp"
#include "core/no_destructor.hpp"
#include "core/process_locks.hpp"
#include "ops/families.hpp"

namespace tapegrad {
namespace {

struct Registry {
  Registry() {
    for (const detail::OpDefinition* op : detail::builtin_ops()) add(*op);
  }

  void add(const detail::OpDefinition& op) {
    if (op.name.empty()) detail::fail<ValueError>("register_op", "an op's name must not be empty.");
    if (ops.emplace(op.name, &op).first->second != &op) {
      detail::fail<ValueError>("register_op", "another op is already registered as \"", op.name,
                               "\". Choose another name, or use a GradientOverride.");
    }
  }

  std::map<std::string_view, const detail::OpDefinition*> ops;
};

Registry& the_registry() {
  static detail::NoDestructor<Registry> registry;
  return *registry;
}

auto with_registry(const auto& action) {
  const std::scoped_lock lock(detail::mutex_of(detail::ProcessLock::registry));
  return action(the_registry());
}

}  // namespace

void detail::register_op(const OpDefinition& op) {
  with_registry([&](Registry& registry) { registry.add(op); });
}

const detail::OpDefinition* detail::find_op(std::string_view name) {
  return with_registry([&](const Registry& registry) {
    const auto found = registry.ops.find(name);
    return found == registry.ops.end() ? nullptr : found->second;
  });
}

std::vector<std::string> registered_ops() {
  return with_registry([](const Registry& registry) {
    std::vector<std::string> names;
    names.reserve(registry.ops.size());
    for (const auto& [name, op] : registry.ops) names.emplace_back(name);
    return names;
  });
}

}  // namespace tapegrad

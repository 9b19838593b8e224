#include "dispatch/registry.hpp"

#include <array>
#include <bit>
#include <map>
#include <mutex>

#include <tapegrad/dispatch/op_registry.hpp>

#include "core/fail.hpp"
#include "core/lasting.hpp"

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

  std::mutex mutex;
  std::map<std::string_view, const detail::OpDefinition*> ops;
};

Registry& the_registry() {
  static detail::Lasting<Registry> registry;
  return *registry;
}

auto with_registry(const auto& action) {
  const std::scoped_lock lock(the_registry().mutex);
  return action(the_registry());
}

}  // namespace

void detail::register_op(const OpDefinition& op) {
  with_registry([&](Registry& registry) { registry.add(op); });
}

// Every recorded op asks, so this is a table with so few entries that most look-ups read one place.
bool detail::is_builtin(const OpDefinition& op) {
  using Table = std::array<const OpDefinition*, 1024>;
  constexpr auto place_of = [](const Table& table, const OpDefinition* wanted) {
    std::size_t place = std::bit_cast<std::uintptr_t>(wanted) / alignof(OpDefinition) % table.size();
    while (table[place] && table[place] != wanted) place = (place + 1) % table.size();
    return place;
  };
  static const Table table = [&] {
    Table filled{};
    for (const OpDefinition* builtin : builtin_ops()) filled[place_of(filled, builtin)] = builtin;
    return filled;
  }();
  return table[place_of(table, &op)] != nullptr;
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

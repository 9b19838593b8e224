#include "cpu/simd/install.hpp"
#include "cpu/simd/vector.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

template <class Rule, class T>
[[gnu::flatten]] void update(const kernel::UpdateTask& given, std::int64_t first, std::int64_t last) {
  const kernel::UpdateTask task = given;  // a copy, which the stores below cannot be thought to change
  std::array<Vector<T>, kernel::max_update_constants> constants;
  for (std::size_t i = 0; i < constants.size(); ++i) constants[i] = task.constants[i];
  for_each_vector<T>(last - first, [&](std::int64_t offset, auto n) {
    const std::int64_t at = first + offset;
    std::array<Vector<T>, 1 + Rule::slots> state;
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = load(static_cast<const T*>(task.sources[i]) + at, n);
    Rule::step(state, load(static_cast<const T*>(task.gradient) + at, n), constants);
    for (std::size_t i = 0; i < state.size(); ++i) state[i].store(static_cast<T*>(task.destinations[i]) + at, n);
  });
}

}  // namespace

[[gnu::flatten]] void install_update(KernelTable& table) {
  kernel::UpdateRules::for_each([&]<class Rule>(Rule) {
    auto& entries = table.update[kernel::UpdateRules::index_of<Rule>()];
    entries[column_of<float>] = update<Rule, float>;
    entries[column_of<double>] = update<Rule, double>;
  });
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA

#include <limits>

#include "cpu/simd/install.hpp"
#include "cpu/simd/vector_math.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

template <class Rule, class T>
[[gnu::flatten]] void update(const kernel::UpdateTask& given, std::int64_t first, std::int64_t last) {
  const kernel::UpdateTask task = given;  // a copy, which the stores below cannot be thought to change
  std::array<Vector<T>, kernel::max_update_constants> constants;
  for (std::size_t i = 0; i < constants.size(); ++i) constants[i] = task.constants[i];
  const bool decays = task.constants[kernel::decay_constant] != 0;
  const bool scales = task.constants[kernel::scale_constant] != 1;
  const bool clips = task.constants[kernel::limit_constant] != HUGE_VAL;
  const bool adjusts = decays || scales || clips;
  constexpr T least_normal = std::numeric_limits<T>::min();
  for_each_vector<T>(last - first, [&](std::int64_t offset, auto n) {
    const std::int64_t at = first + offset;
    std::array<Vector<T>, 1 + Rule::slots> state;
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = load(static_cast<const T*>(task.sources[i]) + at, n);
    Vector<T> gradient = load(static_cast<const T*>(task.gradient) + at, n);
    if (adjusts) [[unlikely]] {
      if (decays) state[0] = state[0] - state[0] * constants[kernel::decay_constant];
      if (scales) gradient = gradient * constants[kernel::scale_constant];
      if (clips) gradient = kernel::clipped(gradient, constants[kernel::limit_constant]);
    }
    Rule::step(state, gradient, constants);
    // A mean that is left to fade would stick at a subnormal number, and slow every later step.
    for (std::size_t i = 1; i < state.size(); ++i)
      state[i] = select(abs(state[i]) < least_normal, Vector<T>(0), state[i]);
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

// Optimizer steps. One launch serves as many variables as its arguments can describe.
#include <limits>
#include <span>
#include <utility>

#include "cuda/drivers.hpp"
#include "cuda/grid.cuh"
#include "device/formulas/update_rules.hpp"
#include "device/tasks.hpp"

namespace tapegrad::cuda {
namespace {

using kernel::UpdateTask;

constexpr std::int64_t elements_per_block = 4 * block_size;
constexpr std::size_t argument_bytes = 4000;

// An UpdateTask, in no more bytes than its rule and dtype need.
template <class T, std::size_t Arrays>
struct Step {
  std::int64_t first_block, count;
  const T* gradient;
  std::array<const T*, Arrays> sources;
  std::array<T*, Arrays> destinations;
  std::array<T, kernel::max_update_constants> constants;
};

template <class T, std::size_t Arrays>
struct Batch {
  std::size_t size;
  std::array<Step<T, Arrays>, argument_bytes / sizeof(Step<T, Arrays>)> steps;

  __device__ const Step<T, Arrays>& step_of(std::int64_t block) const {
    std::size_t first = 0;
    for (std::size_t last = size; last - first > 1;) {
      const std::size_t middle = (first + last) / 2;
      if (steps[middle].first_block <= block) {
        first = middle;
      } else {
        last = middle;
      }
    }
    return steps[first];
  }
};

template <class Rule, class T, std::size_t Arrays>
__device__ void advance(std::array<T, Arrays>& state, T gradient,
                        const std::array<T, kernel::max_update_constants>& constants) {
  const T decay = constants[kernel::decay_constant];
  if (decay != 0) state[0] = state[0] - state[0] * decay;
  gradient = kernel::clipped(gradient * constants[kernel::scale_constant], constants[kernel::limit_constant]);
  Rule::step(state, gradient, constants);
  // Flushes subnormal slots to zero, to match the CPU. There they would slow every later step.
  for (std::size_t i = 1; i < Arrays; ++i) {
    if (std::abs(state[i]) < std::numeric_limits<T>::min()) state[i] = 0;
  }
}

// After an index error the gradients are not valid, so the state is copied unchanged.
template <class Rule, class T, std::size_t Arrays>
__global__ void __launch_bounds__(block_size)
    take_steps(const __grid_constant__ Batch<T, Arrays> batch, const int* fault) {
  const Step<T, Arrays> step = batch.step_of(blockIdx.x);
  const bool skips = *fault != 0;
  const std::int64_t first = (blockIdx.x - step.first_block) * elements_per_block;
  const std::int64_t last = first + elements_per_block < step.count ? first + elements_per_block : step.count;
#pragma unroll 1  // a store may change the next load, so copies of the formula could not overlap
  for (std::int64_t at = first + threadIdx.x; at < last; at += block_size) {
    std::array<T, Arrays> state;
    for (std::size_t i = 0; i < Arrays; ++i) state[i] = step.sources[i][at];
    if (!skips) advance<Rule>(state, step.gradient[at], step.constants);
    for (std::size_t i = 0; i < Arrays; ++i) step.destinations[i][at] = state[i];
  }
}

template <class T, std::size_t Arrays>
Step<T, Arrays> step_for(const UpdateTask& task, std::int64_t first_block) {
  Step<T, Arrays> step{first_block, task.count, static_cast<const T*>(task.gradient), {}, {}, {}};
  for (std::size_t i = 0; i < Arrays; ++i) {
    step.sources[i] = static_cast<const T*>(task.sources[i]);
    step.destinations[i] = static_cast<T*>(task.destinations[i]);
  }
  for (std::size_t i = 0; i < step.constants.size(); ++i) step.constants[i] = static_cast<T>(task.constants[i]);
  return step;
}

// Queues those of `tasks` that have this rule and dtype.
template <class Rule, class T>
void update_group(std::span<const UpdateTask> tasks) {
  constexpr std::size_t arrays = 1 + Rule::slots;
  Batch<T, arrays> batch{};
  std::int64_t blocks = 0;  // no GPU has memory for the 2^41 elements that would overflow a grid
  const auto flush = [&] {
    if (blocks > 0) launch(take_steps<Rule, T, arrays>, static_cast<unsigned>(blocks), block_size, batch, fault_flag());
    batch.size = 0;
    blocks = 0;
  };
  for (const UpdateTask& task : tasks) {
    if (task.rule != kernel::UpdateRules::index_of<Rule>() || task.dtype != dtype_of<T>) continue;
    batch.steps[batch.size++] = step_for<T, arrays>(task, blocks);
    blocks += (task.count + elements_per_block - 1) / elements_per_block;
    if (batch.size == batch.steps.size()) flush();
  }
  flush();
}

template <class... Rules>
void update_groups(kernel::UpdateRuleList<Rules...> /*rules*/, std::span<const UpdateTask> tasks) {
  static constexpr std::array groups{&update_group<Rules, float>..., &update_group<Rules, double>...};
  std::array<bool, groups.size()> done{};
  for (const UpdateTask& task : tasks) {
    const std::size_t group = task.rule + (task.dtype == float32 ? 0 : sizeof...(Rules));
    if (!std::exchange(done[group], true)) groups[group](tasks);
  }
}

}  // namespace

void update(std::span<const UpdateTask> tasks) { update_groups(kernel::UpdateRules(), tasks); }

}  // namespace tapegrad::cuda

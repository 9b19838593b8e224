#include "launch/random.hpp"

#include "core/block.hpp"
#include "launch/backend.hpp"

namespace tapegrad::kernel {

void fill_random(const Tensor& result, RandomTask task, std::uint64_t key, std::uint64_t counter) {
  task.output = detail::data_of(result);
  task.count = result.size();
  task.key = key;
  task.counter = counter;
  backend_of(result.device()).random(task);
}

}  // namespace tapegrad::kernel

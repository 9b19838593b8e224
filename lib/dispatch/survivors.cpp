#include "dispatch/survivors.hpp"

#include <algorithm>
#include <utility>

#include "core/block.hpp"

namespace tapegrad::detail {
namespace {

constexpr std::int64_t least_swept_weight = 1 << 14;

std::int64_t weight_of(const Tensor& tensor) { return tensor.size() + 64; }

}  // namespace

void Survivors::add(std::size_t number, const Tensor& tensor) {
  held_.emplace_hint(held_.end(), number, tensor);
  weight_ += weight_of(tensor);
  if (weight_ > next_sweep_) drop_unused();
}

// From the newest, since a view holds what it was made from.
void Survivors::drop_unused() {
  weight_ = 0;
  for (auto entry = held_.end(); entry != held_.begin();) {
    if (is_only_handle((--entry)->second)) {
      entry = held_.erase(entry);
    } else {
      weight_ += weight_of(entry->second);
    }
  }
  next_sweep_ = std::max(2 * weight_, least_swept_weight);
}

std::map<std::size_t, Tensor> Survivors::take() {
  drop_unused();
  return std::exchange(held_, {});
}

}  // namespace tapegrad::detail

#include "autodiff/transforms/unit_seeds.hpp"

#include <algorithm>

#include "launch/copy.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

constexpr std::int64_t memory_limit = std::int64_t{256} << 20;
constexpr std::int64_t cache_limit = std::int64_t{4} << 20;  // with less, threads would get too little of each op
constexpr std::int64_t exported_passes = 64;                 // whatever the sizes, so that the batch may stay free

// `count` seeds, each with its repeats along a broadcast axis.
Tensor seeds_for(std::string_view op, const Tensor& x, std::int64_t first, std::int64_t count, std::int64_t period) {
  const Tensor units = allocate_on_host(op, {count, period}, x.dtype());
  const auto fill = [&](auto* elements) {
    std::fill_n(elements, units.size(), 0);
    for (std::int64_t seed = 0; seed < count; ++seed) elements[seed * period + first + seed] = 1;
  };
  x.dtype() == float32 ? fill(data_of<float>(units)) : fill(data_of<double>(units));
  return make_view(kernel::on_device(op, units, x.device()), {count, x.size() / period, period}, {period, 0, 1});
}

}  // namespace

Tensor unit_seed(std::string_view op, const Tensor& x, std::int64_t first, std::int64_t period) {
  const NoRecording constant;
  return reshape(seeds_for(op, x, first, 1, period), x.shape());
}

Tensor unit_seeds(std::string_view op, const Level& level, const Tensor& x, std::int64_t first, std::int64_t period) {
  const NoRecording constant;
  return level.wrap(reshape(seeds_for(op, x, first, level.size(), period), level.physical_shape(x.shape())), x.shape());
}

PassSize::PassSize(const Paths& paths) {
  // Under vmap, each value stands for all the examples.
  std::int64_t examples = 1;
  for (const BatchLevel& level : thread_state.levels) examples *= std::max<std::int64_t>(level.size(), 1);
  for (const std::size_t place : paths.places()) {
    for (const Port& port : paths.node(place).ports()) {
      if (!paths.wanted(port.info)) continue;
      const double bytes = static_cast<double>(size_of(*port.info->shape)) * static_cast<double>(examples) *
                           static_cast<double>(item_size(port.info->dtype));
      const auto bounded = static_cast<std::int64_t>(std::min<double>(bytes, memory_limit));
      largest_ = std::max(largest_, bounded);
      total_ += bounded / 2;  // most values are the output of one node and the input of another
      on_host_ &= port.info->device.is_cpu();
    }
  }
}

std::int64_t PassSize::most_passes() const {
  if (is_exporting()) return exported_passes;
  return std::max<std::int64_t>(memory_limit / std::max(total_, largest_), 1);
}

std::int64_t PassSize::best_passes() const {
  return on_host_ && !is_exporting() ? std::clamp<std::int64_t>(cache_limit / largest_, 1, most_passes())
                                     : most_passes();
}

}  // namespace tapegrad::detail

#include "import/math/local_response.hpp"

#include <algorithm>
#include <vector>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/slice.hpp>

namespace tapegrad::importer {

Tensor LocalResponse::operator()(const Tensor& x) const {
  if (x.size() == 0) return x;
  const std::int64_t channels = x.shape()[-1];
  std::vector<PadWidth> widths(x.shape().size());
  const PadWidth reach = widths.back() = {std::min(before, channels - 1), std::min(after, channels - 1)};
  const Tensor squares = pad(square(x), widths);
  const auto shifted = [&](std::int64_t by) { return slice(squares, ellipsis(), range(by, by + channels)); };
  Tensor total = shifted(0);
  for (std::int64_t by = 1; by <= reach.before + reach.after; ++by) total += shifted(by);
  return x * pow(std::move(total) * alpha + bias, -beta);
}

}  // namespace tapegrad::importer

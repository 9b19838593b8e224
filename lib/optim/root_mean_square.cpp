#include "optim/root_mean_square.hpp"

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/reduction.hpp>

#include "device/formulas/squares.hpp"

namespace tapegrad::detail {

Tensor moving_root_mean_square(Tensor& slot, const Tensor& gradient, double share, double epsilon,
                               std::optional<int> axis) {
  using kernel::SquaresRange;
  const bool is_single = slot.dtype() == float32;
  const double largest = is_single ? SquaresRange<float>::largest : SquaresRange<double>::largest;
  const double scale = is_single ? SquaresRange<float>::scale : SquaresRange<double>::scale;
  const auto squares_of = [&](const Tensor& x) { return axis ? mean(square(x), *axis) : square(x); };

  const Tensor kept = (1 - share) * slot;
  const Tensor plain = kept + share * (squares_of(gradient) + epsilon);
  const Tensor is_large = kept < 0 || plain > largest;
  // On a GPU, waiting for this test would cost more than the general path below.
  if (slot.device().is_cpu() && !any(is_large).item<bool>()) return sqrt(slot = plain);

  const Tensor scaled = where(kept < 0, -kept, kept * scale * scale) + share * squares_of(gradient * scale);
  const Tensor unscaled = scaled / scale / scale;
  slot = where(is_large, where(unscaled > largest, -scaled, unscaled), plain);
  return where(is_large, sqrt(scaled) / scale, sqrt(plain));
}

}  // namespace tapegrad::detail

#include "import/math/short_floats.hpp"

#include <cmath>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/rounding.hpp>

#include "import/math/integer_types.hpp"

namespace tapegrad::importer {
namespace {

Tensor finite_part(const Tensor& x) { return where(isfinite(x), stop_gradient(x), 0); }

// The distance between values of `type` near `value`, but at least `least`.
Tensor spacing(ElementType type, const Tensor& value, double least) {
  const int kept_bits = type == ElementType::bfloat16 ? 7 : type == ElementType::float16 ? 10 : 23;
  const int dropped_bits = (value.dtype() == float32 ? 23 : 52) - kept_bits;
  const Tensor size = abs(value);
  return maximum((size - nextafter(size, 0)) * std::ldexp(1, dropped_bits), least);
}

}  // namespace

Tensor rounded_to(ElementType type, const Tensor& x) {
  const Tensor value = finite_part(x);
  const Tensor step = spacing(type, value, type == ElementType::bfloat16 ? 0x1p-133 : 0x1p-24);
  const Tensor nearest = round(value / step) * step;
  const Tensor overflows = abs(nearest) > limits_of(type).second;
  return x - (value - where(overflows, where(overflows, nearest, 1) * HUGE_VAL, nearest));
}

Tensor truncated_to(ElementType type, const Tensor& x) {
  const Tensor value = finite_part(x);
  const Tensor step = spacing(type, value, x.dtype() == float32 ? 0x1p-149 : 0x1p-1022);
  return x - (value - trunc(value / step) * step);
}

}  // namespace tapegrad::importer

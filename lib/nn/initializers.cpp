#include <algorithm>
#include <cmath>
#include <numbers>

#include <tapegrad/nn/initializers.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/linalg.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"

namespace tapegrad::nn::initializers {
namespace {

using detail::fail;
using Generator = std::optional<random::Generator>;

void check_finite(std::string_view name, std::string_view role, double value) {
  if (!std::isfinite(value)) fail<ValueError>(name, "the ", role, " must be finite, not ", value, ".");
}

void check_request(std::string_view name, const Shape& shape, DType dtype) {
  detail::checked_size(name, shape);
  if (!is_floating(dtype)) fail<DTypeError>(name, "makes float32 or float64, not ", dtype, ".");
}

void check_options(std::string_view name, const NormalOptions& options) {
  check_finite(name, "mean", options.mean);
  check_finite(name, "stddev", options.stddev);
  if (options.stddev < 0) fail<ValueError>(name, "the stddev must be 0 or more, not ", options.stddev, ".");
}

// Draws a little more than it expects to need, so that one round is nearly always enough.
Tensor standard_truncated(const Shape& shape, DType dtype, const Generator& generator) {
  const std::int64_t count = detail::size_of(shape);
  Tensor kept = zeros({0}, dtype);
  while (kept.size() < count) {
    const Tensor noise = random::normal({count + count / 16 + 16}, {.dtype = dtype, .generator = generator});
    kept = concatenate({kept, boolean_mask(noise, abs(noise) <= 2)});
  }
  return reshape(slice(kept, range(0, count)), shape);
}

double standard_truncated_variance() {
  return 1 - 4 * std::exp(-2) / std::sqrt(2 * std::numbers::pi) / std::erf(std::numbers::sqrt2);
}

struct Fans {
  double in, out;
};

Fans fans_of(const Shape& shape) {
  if (shape.empty()) return {1, 1};
  if (shape.size() == 1) return {static_cast<double>(shape[0]), static_cast<double>(shape[0])};
  double window = 1;
  for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) window *= static_cast<double>(shape[axis]);
  return {window * static_cast<double>(shape[-2]), window * static_cast<double>(shape[-1])};
}

double glorot(Fans fans) { return 1 / std::max(1.0, (fans.in + fans.out) / 2); }
double lecun(Fans fans) { return 1 / std::max(1.0, fans.in); }
double he(Fans fans) { return 2 * lecun(fans); }

Tensor uniform_with(double stddev, const Shape& shape, DType dtype, const Generator& generator) {
  const double limit = std::numbers::sqrt3 * std::abs(stddev);
  return random::uniform(shape, {-limit, limit, dtype, generator});
}

Tensor truncated_with(double stddev, const Shape& shape, DType dtype, const Generator& generator) {
  return standard_truncated(shape, dtype, generator) * (stddev / std::sqrt(standard_truncated_variance()));
}

Initializer scaled(std::string_view name, double (*variance)(Fans), decltype(&uniform_with) draw,
                   const GainOptions& options) {
  check_finite(name, "gain", options.gain);
  return [=](const Shape& shape, DType dtype) {
    check_request(name, shape, dtype);
    return draw(options.gain * std::sqrt(variance(fans_of(shape))), shape, dtype, options.generator);
  };
}

}  // namespace

Initializer constant(double value) {
  return [=](const Shape& shape, DType dtype) { return full(shape, value, dtype); };
}

Initializer uniform(const UniformOptions& options) {
  return [=](const Shape& shape, DType dtype) {
    return random::uniform(shape, {options.low, options.high, dtype, options.generator});
  };
}

Initializer normal(const NormalOptions& options) {
  check_options("normal", options);
  return [=](const Shape& shape, DType dtype) {
    return random::normal(shape, {options.mean, options.stddev, dtype, options.generator});
  };
}

Initializer truncated_normal(const NormalOptions& options) {
  check_options("truncated_normal", options);
  return [=](const Shape& shape, DType dtype) {
    check_request("truncated_normal", shape, dtype);
    return standard_truncated(shape, dtype, options.generator) * options.stddev + options.mean;
  };
}

Initializer glorot_uniform(const GainOptions& options) { return scaled(__func__, glorot, uniform_with, options); }
Initializer glorot_normal(const GainOptions& options) { return scaled(__func__, glorot, truncated_with, options); }
Initializer he_uniform(const GainOptions& options) { return scaled(__func__, he, uniform_with, options); }
Initializer he_normal(const GainOptions& options) { return scaled(__func__, he, truncated_with, options); }
Initializer lecun_uniform(const GainOptions& options) { return scaled(__func__, lecun, uniform_with, options); }
Initializer lecun_normal(const GainOptions& options) { return scaled(__func__, lecun, truncated_with, options); }

Initializer orthogonal(const GainOptions& options) {
  check_finite("orthogonal", "gain", options.gain);
  return [=](const Shape& shape, DType dtype) {
    check_request("orthogonal", shape, dtype);
    if (shape.size() < 2) fail<ShapeError>("orthogonal", "needs two axes or more, not the shape ", shape, ".");
    const Tensor noise = random::normal(shape, {.dtype = dtype, .generator = options.generator});
    if (noise.size() == 0) return Tensor(noise);
    const std::int64_t columns = shape[-1], rows = noise.size() / columns;
    // Since qr leaves no negative number on the diagonal of r, every such matrix is equally likely.
    const Tensor tall = qr(reshape(noise, {std::max(rows, columns), std::min(rows, columns)})).q;
    return reshape(rows < columns ? transpose(tall) : tall, shape) * options.gain;
  };
}

Initializer identity(const IdentityOptions& options) {
  check_finite("identity", "gain", options.gain);
  return [=](const Shape& shape, DType dtype) {
    check_request("identity", shape, dtype);
    if (shape.size() != 2) fail<ShapeError>("identity", "makes only matrices, not the shape ", shape, ".");
    return eye(shape[0], shape[1], dtype) * options.gain;
  };
}

}  // namespace tapegrad::nn::initializers

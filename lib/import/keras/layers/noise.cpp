// Dropout and noise, which pass their input on unless the model was built to call them with `training=True`.
#include <cmath>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/dropout.hpp>
#include <tapegrad/ops/random.hpp>

#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/keras/layers/windows.hpp"

namespace tapegrad::importer::keras {
namespace {

Layer noisy(std::function<Tensor(const Tensor&)> perturb) {
  return {.forward = [perturb = std::move(perturb)](const Call& call) -> Outputs {
            return call.training() ? perturb(floating_input(call)) : call.input();
          },
          .masks = Masks::keeps,
          .parameters = "inputs training",
          .in_training = InTraining::draws};
}

double rate_of(const LayerBuilder& builder) {
  const double rate = builder["rate"].real();
  if (!(rate >= 0 && rate <= 1)) builder["rate"].refuse("a number from 0 to 1");
  return rate;
}

// The shape of the draws, where -1 in `stated` is the length that `x` has.
Shape noise_shape(const Tensor& x, const Integers& stated) {
  if (stated.empty()) return x.shape();
  Shape shape(stated);
  for (int axis = -1; axis >= -std::ssize(stated); --axis) {
    if (shape[axis] < 0) shape[axis] = x.shape()[axis];
  }
  return shape;
}

Layer dropout_layer(LayerBuilder& builder) {
  const double rate = rate_of(builder);
  const Integers stated = builder["noise_shape"].integers(Integers{});
  return noisy([=](const Tensor& x) { return dropout(x, rate, {.noise_shape = noise_shape(x, stated)}); });
}

Layer spatial_dropout(LayerBuilder& builder) {
  builder.ignore("noise_shape");
  const double rate = rate_of(builder);
  Integers stated(spatial_rank(builder) + 2, 1);
  stated.front() = (Layout(builder).channels_first ? stated[1] : stated.back()) = -1;
  return noisy([=](const Tensor& x) { return dropout(x, rate, {.noise_shape = noise_shape(x, stated)}); });
}

Layer gaussian_noise(LayerBuilder& builder) {
  return noisy([stddev = builder["stddev"].real()](const Tensor& x) {
    return x + random::normal(x.shape(), {.stddev = stddev, .dtype = x.dtype()});
  });
}

Layer gaussian_dropout(LayerBuilder& builder) {
  return noisy([rate = rate_of(builder)](const Tensor& x) {
    if (rate == 1) return x;
    return x * random::normal(x.shape(), {.mean = 1, .stddev = std::sqrt(rate / (1 - rate)), .dtype = x.dtype()});
  });
}

// A dropped element takes the value at which selu saturates, and the result is scaled back to mean 0 and variance 1.
Layer alpha_dropout(LayerBuilder& builder) {
  const double rate = rate_of(builder);
  const Integers stated = builder["noise_shape"].integers(Integers{});
  return noisy([=](const Tensor& x) {
    if (rate == 1) return x;
    constexpr double saturation = -1.7580993408473766;
    const double scale = 1 / std::sqrt((1 - rate) * (1 + rate * saturation * saturation));
    const Tensor kept = random::uniform(noise_shape(x, stated), x.dtype()) >= rate;
    return (where(kept, x, saturation) - saturation * rate) * scale;
  });
}

}  // namespace

LayerHandlers noise_layers() {
  return {
      {"Dropout", dropout_layer},        {"SpatialDropout1D SpatialDropout2D SpatialDropout3D", spatial_dropout},
      {"GaussianNoise", gaussian_noise}, {"GaussianDropout", gaussian_dropout},
      {"AlphaDropout", alpha_dropout},
  };
}

}  // namespace tapegrad::importer::keras

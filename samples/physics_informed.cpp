// Solves a differential equation with a network that sees no solution, only the equation: a damped oscillator,
// u'' + 2 d u' + w^2 u = 0 with u(0) = 1 and u'(0) = 0. Adam gets near, and L-BFGS finishes.
#include <cmath>
#include <iostream>

#include <tapegrad/tapegrad.hpp>

namespace {

namespace tg = tapegrad;
namespace nn = tapegrad::nn;
using tg::Tensor;

constexpr double damping = 1;
constexpr double frequency = 8;

Tensor times(int count) { return tg::reshape(tg::linspace(0, 1, count, tg::float64), {count, 1}); }

Tensor exact(const Tensor& t) {
  const double slowed = std::sqrt(frequency * frequency - damping * damping);
  return tg::exp(-damping * t) * (tg::cos(slowed * t) + damping / slowed * tg::sin(slowed * t));
}

}  // namespace

int main() {
  const nn::DenseOptions precise{.dtype = tg::float64};
  const nn::Sequential net(nn::Dense(1, 16, precise), tg::tanh, nn::Dense(16, 16, precise), tg::tanh,
                           nn::Dense(16, 1, precise));

  // This form meets the initial conditions whatever the weights are. The rows do not affect one another, so the
  // gradient of their sum is the derivative at each time.
  const auto position = [&](const Tensor& t) { return 1 + tg::square(tg::tanh(frequency * t)) * net(4 * t - 2); };
  const auto velocity = tg::grad(position);
  const auto acceleration = tg::grad(velocity);

  const auto loss = [&, t = times(40)] {
    const Tensor residual = (acceleration(t) + 2 * damping * velocity(t)) / (frequency * frequency) + position(t);
    return tg::mean(tg::square(residual));
  };
  const auto report = [&, t = times(1001)](const char* stage) {
    std::cout << stage << ": loss " << loss().item<double>() << ", largest error "
              << tg::max(tg::abs(position(t) - exact(t))).item<double>() << '\n';
  };

  const tg::optim::Adam adam(0.01);
  while (adam.iterations() < 200) adam.minimize(loss, net.trainable_variables());
  report("Adam");

  const tg::optim::LBFGS lbfgs({.history_size = 50, .loss_tolerance = 0});
  while (lbfgs.iterations() < 300 && !lbfgs.converged()) lbfgs.minimize(loss, net.trainable_variables());
  report("L-BFGS");
}

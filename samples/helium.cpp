// Finds the ground state of the helium atom by variational Monte Carlo, with a network in the wave function. Each
// function is written for one pair of electrons, and vmap runs it on all the walkers. The units are atomic.
#include <cmath>
#include <iostream>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace {

namespace tg = tapegrad;
namespace nn = tapegrad::nn;
using tg::Tensor;

constexpr double exact_energy = -2.903724;  // Pekeris, 1958
constexpr int walker_count = 512;
constexpr int training_steps = 400;
constexpr int measurements = 100;

// Those of each electron from the nucleus, and of one from the other, given their positions in the shape [2, 3].
struct Distances {
  explicit Distances(const Tensor& electrons)
      : first(tg::norm(tg::slice(electrons, 0))),
        second(tg::norm(tg::slice(electrons, 1))),
        between(tg::norm(tg::slice(electrons, 0) - tg::slice(electrons, 1))) {}

  Tensor first, second, between;
};

// The logarithm of the wave function. Its first terms have the cusps that cancel the infinities of the potential, so
// the network sees only squares of distances. It sees both orders of the electrons, which makes the sum symmetric.
Tensor log_amplitude(const nn::Sequential& net, const Tensor& electrons) {
  const auto [r1, r2, r12] = Distances(electrons);
  const Tensor both_orders = tg::reshape(tg::stack({r1, r2, r12, r2, r1, r12}), {2, 3});
  return -2 * (r1 + r2) + r12 / (2 + r12) + 0.1 * tg::sum(net(tg::log1p(tg::square(both_orders))));
}

// The Hamiltonian applied to the wave function, over the wave function.
Tensor local_energy(const auto& log_psi, const Tensor& electrons) {
  const auto [r1, r2, r12] = Distances(electrons);
  const Tensor kinetic = -(tg::laplacian(log_psi)(electrons) + tg::sum(tg::square(tg::grad(log_psi)(electrons)))) / 2;
  return kinetic - 2 / r1 - 2 / r2 + 1 / r12;
}

// Metropolis steps, which leave the walker distributed as the square of the wave function.
Tensor walk(const auto& log_psi, Tensor electrons, int steps) {
  Tensor here = log_psi(electrons);
  for (int step = 0; step < steps; ++step) {
    const Tensor moved = electrons + 0.3 * tg::random::normal({2, 3}, tg::float64);
    const Tensor there = log_psi(moved);
    const Tensor accepted = tg::random::uniform({}, tg::float64) < tg::exp(2 * (there - here));
    electrons = tg::where(accepted, moved, electrons);
    here = tg::where(accepted, there, here);
  }
  return electrons;
}

}  // namespace

int main() {
  const nn::DenseOptions precise{.dtype = tg::float64};
  const nn::Sequential net(nn::Dense(3, 16, precise), tg::tanh, nn::Dense(16, 16, precise), tg::tanh,
                           nn::Dense(16, 1, precise));
  const auto log_psi = [&](const Tensor& electrons) { return log_amplitude(net, electrons); };
  auto energies = tg::vmap([&](const Tensor& electrons) { return local_energy(log_psi, electrons); });
  auto advance = tg::vmap([&](const Tensor& electrons) { return walk(log_psi, electrons, 10); });

  Tensor walkers = tg::random::normal({walker_count, 2, 3}, tg::float64);
  for (int round = 0; round < 20; ++round) walkers = advance(walkers);

  // This surrogate has the gradient of the energy: twice the covariance of the local energy and of the slope of log
  // psi.
  const tg::optim::Adam adam(0.01);
  for (int step = 0; step < training_steps; ++step) {
    walkers = advance(walkers);
    const Tensor local = energies(walkers);
    adam.minimize([&] { return 2 * tg::mean((local - tg::mean(local)) * tg::vmap(log_psi)(walkers)); },
                  net.trainable_variables());
    if (step % 100 == 0) std::cout << "step " << step << ": energy " << tg::mean(local).item<double>() << '\n';
  }

  // The walkers are independent, though the steps of one are not, so the error comes from the spread of their means.
  Tensor means = tg::zeros({walker_count}, tg::float64);
  for (int round = 0; round < measurements; ++round) {
    walkers = advance(walkers);
    means = means + energies(walkers) / measurements;
  }
  std::cout << "energy " << tg::mean(means).item<double>() << " +- "
            << std::sqrt(tg::var(means).item<double>() / (walker_count - 1)) << " hartree, exactly " << exact_energy
            << '\n';
}

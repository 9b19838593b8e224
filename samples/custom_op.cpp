// An op that xtensor computes, with derivatives of every order: the solution of Kepler's equation. With it, the dates
// of one year's equinoxes and solstices give the shape of the Earth's orbit.
#include <iostream>
#include <numbers>
#include <string_view>
#include <utility>

#include <tapegrad/tapegrad.hpp>
#include <tapegrad/xtensor.hpp>

namespace {

namespace tg = tapegrad;
using std::numbers::pi;
using tg::Keeps;
using tg::Tensor;

/// The angle E for which E - eccentricity * sin(E) = mean_anomaly, in float64.
struct Kepler : tg::Elementwise<Kepler, Keeps::second | Keeps::output, Keeps::second | Keeps::output> {
  static constexpr std::string_view name = "kepler";

  static Tensor compute(const Tensor& mean_anomaly, const Tensor& eccentricity) {
    const auto mean = tg::as_xtensor<double>(mean_anomaly);
    const auto e = tg::as_xtensor<double>(eccentricity);
    xt::xarray<double> angle = mean + 0.85 * e * xt::sign(xt::sin(mean));
    for (int newton_step = 0; newton_step < 20; ++newton_step) {
      angle -= (angle - e * xt::sin(angle) - mean) / (1 - e * xt::cos(angle));
    }
    return tg::from_xtensor(std::move(angle));
  }

  // The derivatives come from the equation, so no tape has to follow the loop.
  static Tensor partial(tg::By<0>, const Tensor& e, const Tensor& angle) { return 1 / (1 - e * tg::cos(angle)); }
  static Tensor partial(tg::By<1>, const Tensor& e, const Tensor& angle) {
    return tg::sin(angle) / (1 - e * tg::cos(angle));
  }
};

Tensor kepler(const Tensor& mean_anomaly, const Tensor& eccentricity) {
  return tg::run_op(Kepler{}, mean_anomaly, eccentricity);
}

/// The angle at the Sun from a planet's closest approach to the planet.
Tensor true_anomaly(const Tensor& mean_anomaly, const Tensor& e) {
  const Tensor angle = kepler(mean_anomaly, e);
  return angle + 2 * tg::atan2(e * tg::sin(angle), 1 + tg::sqrt(1 - e * e) - e * tg::cos(angle));
}

}  // namespace

int main() {
  tg::check_gradients(kepler, {tg::tensor({-2.0, 0.3, 5.0}), tg::tensor(0.6)}, {.order = 3});
  std::cout << "derivatives agree with finite differences to order 3\n";

  // The seasons of 2024 began this many days into the year, each a quarter of a turn after the last.
  const Tensor days = tg::tensor({79.129, 171.869, 265.531, 355.389});
  const Tensor quarters = tg::arange(4, tg::float64) * (pi / 2);
  constexpr double turn_per_day = 2 * pi / 365.2422;

  const tg::Variable eccentricity(tg::tensor(0.1));
  const tg::Variable perihelion(tg::tensor(0.5));
  const auto misfit = [&] { return tg::var(true_anomaly(days * turn_per_day - perihelion, eccentricity) - quarters); };

  const tg::optim::LBFGS lbfgs({.gradient_tolerance = 1e-10, .loss_tolerance = 0});
  while (!lbfgs.converged()) lbfgs.minimize(misfit, {eccentricity, perihelion});
  std::cout << "eccentricity " << eccentricity.value().item<double>() << '\n'
            << "closest to the Sun on day " << 1 + perihelion.value().item<double>() / turn_per_day << '\n';
}

#include "import/tensorflow/ops/random_stream.hpp"

#include <optional>
#include <utility>

#include "device/formulas/scalar_special.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using kernel::log_gamma;

// The numbers for one sample, which has `blocks` of the stream to itself. Of the two in a block, the second is used
// first.
class Supply {
 public:
  Supply(StreamPosition start, std::uint64_t index, std::uint64_t blocks = 256)
      : stream_(start.after(index * blocks)) {}

  double uniform() {
    if (spare_uniform_) return *std::exchange(spare_uniform_, {});
    spare_uniform_ = stream_.uniform<double>();
    return stream_.uniform<double>();
  }

  double normal() {
    if (spare_normal_) return *std::exchange(spare_normal_, {});
    const auto [first, second] = stream_.normals<double>();
    spare_normal_ = first;
    return second;
  }

 private:
  RandomStream stream_;
  std::optional<double> spare_uniform_;
  std::optional<double> spare_normal_;
};

// Hörmann's transformed rejection (1993) for a distribution of counts, with his names for the hat's constants.
struct Hat {
  double a, b, centre, alpha;
  double squeeze;  // below this height, the middle of the hat needs no test

  template <class LogWeight>
  double sample(Supply supply, double greatest, LogWeight log_weight) const {
    while (true) {
      const double u = supply.uniform() - 0.5;
      const double height = supply.uniform();
      const double margin = 0.5 - std::abs(u);
      const double count = std::floor((2 * a / margin + b) * u + centre);
      if (margin >= 0.07 && height <= squeeze) return count;
      if (count < 0 || count > greatest) continue;
      if (std::log(height * alpha / (a / (margin * margin) + b)) <= log_weight(count)) return count;
    }
  }
};

// From this mean up, rejection is quicker than counting events.
constexpr double many_events = 10;

}  // namespace

// Marsaglia and Tsang's method (2000).
double gamma_sample(StreamPosition start, std::uint64_t index, double shape) {
  if (!(shape > 0 && std::isfinite(shape))) return NAN;
  Supply supply(start, index);
  if (shape == 1) return -std::log1p(-supply.uniform());
  const double mode = shape + (shape < 1 ? 2.0 / 3 : -1.0 / 3);
  while (true) {
    const double x = supply.normal();
    const double cube = std::pow(1 + x / (3 * std::sqrt(mode)), 3);
    if (cube <= 0) continue;
    const double u = supply.uniform();
    if (u < 1 - 0.0331 * std::pow(x, 4) || std::log(u) < x * x / 2 + mode * (1 - cube + std::log(cube))) {
      return mode * cube * (shape < 1 ? std::pow(supply.uniform(), 1 / shape) : 1);
    }
  }
}

double poisson_sample(StreamPosition start, std::uint64_t index, double rate) {
  if (!std::isfinite(rate)) return rate;
  Supply supply(start, index);
  if (rate < many_events) {
    const double threshold = std::exp(-rate);
    double product = supply.uniform();
    int count = 0;
    for (; product > threshold; ++count) product *= supply.uniform();
    return count;
  }
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const Hat hat{-0.059 + 0.02483 * b, b, rate + 0.43, 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)};
  return hat.sample(supply, HUGE_VAL, [rate](double k) { return k * std::log(rate) - rate - log_gamma(k + 1); });
}

double binomial_sample(StreamPosition start, std::uint64_t index, double trials, double chance) {
  if (trials <= 0 || chance <= 0) return 0;
  if (!std::isfinite(trials) || std::isnan(chance)) return NAN;
  if (chance > 0.5) return trials - binomial_sample(start, index, trials, 1 - chance);
  if (trials * chance < many_events) {
    // The gaps between successes are geometric.
    Supply supply(start, index, 42);
    double used = 0;
    for (int count = 0;; ++count) {
      used += std::ceil(std::log(supply.uniform()) / std::log1p(-chance));
      if (used > trials) return count;
    }
  }
  const double spread = std::sqrt(trials * chance * (1 - chance));
  const double b = 1.15 + 2.53 * spread;
  const Hat hat{-0.0873 + 0.0248 * b + 0.01 * chance, b, trials * chance + 0.5, (2.83 + 5.1 / b) * spread,
                0.92 - 4.2 / b};
  const auto log_weight = [&](double k) {
    return k * std::log(chance / (1 - chance)) - log_gamma(k + 1) - log_gamma(trials - k + 1);
  };
  const double peak = log_weight(std::floor((trials + 1) * chance));
  return hat.sample(Supply(start, index), trials, [&](double k) { return log_weight(k) - peak; });
}

}  // namespace tapegrad::importer::tensorflow

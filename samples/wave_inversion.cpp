// Recovers the speed of sound inside a ring of transducers from the traces that they record, by differentiating a
// simulation of the wave equation: full waveform inversion. Lengths are in cells, and times in steps.
// Usage: wave_inversion [PICTURE.pgm]   The picture has the true speeds on the left, and those found on the right.
#include <cmath>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace {

namespace tg = tapegrad;
using tg::Tensor;

constexpr int cells = 48;
constexpr int steps = 120;
constexpr int transducers = 24;
constexpr double ring_radius = 17;
constexpr double background = 0.5;  // the scheme is stable up to 0.707

// Of each cell from the point (x, y), which is measured from the middle.
Tensor distance_from(const Tensor& x, const Tensor& y) {
  const Tensor line = tg::arange(cells, tg::float32) - cells / 2.0;
  return tg::sqrt(tg::square(line - x) + tg::square(tg::expand_dims(line, 1) - y));
}

Tensor blob(float x, float y, double width) {
  return tg::exp(-tg::square(distance_from(tg::tensor(x), tg::tensor(y)) / width));
}

// The footprint of the transducer at `angle` on the ring.
Tensor transducer(const Tensor& angle) {
  return tg::exp(-tg::square(distance_from(ring_radius * tg::cos(angle), ring_radius * tg::sin(angle))));
}

double ricker_pulse(int step) {
  const double phase = std::pow(std::numbers::pi * (step - 16) / 16, 2);
  return (1 - 2 * phase) * std::exp(-phase);
}

class Scanner {
 public:
  // The traces, as [source, step, receiver]. Every fourth transducer sends a pulse, and all of them listen.
  Tensor traces(const Tensor& speed) const {
    const Tensor squared = tg::square(speed);
    const auto shoot = [&](const Tensor& source) {
      Tensor before = tg::zeros_like(source), u = before;
      std::vector<Tensor> readings;
      for (int step = 0; step < steps; ++step) {
        const Tensor around = tg::roll(u, 1, 0) + tg::roll(u, -1, 0) + tg::roll(u, 1, 1) + tg::roll(u, -1, 1);
        const Tensor next = 2 * u - kept_ * before + squared * (around - 4 * u) + ricker_pulse(step) * source;
        before = std::exchange(u, next / (2 - kept_));
        readings.push_back(tg::tensordot(ring_, u));
      }
      return tg::stack(readings);
    };
    return tg::vmap(shoot)(tg::slice(ring_, tg::range(0, transducers, 4)));
  }

  // 1 where the speed is unknown.
  Tensor interior() const { return tg::cast(radius_ < ring_radius - 2, tg::float32); }

 private:
  Tensor ring_ = tg::vmap(transducer)(tg::arange(transducers, tg::float32) * (2 * std::numbers::pi / transducers));
  Tensor radius_ = distance_from(tg::tensor(0.0F), tg::tensor(0.0F));
  Tensor kept_ = 1 - 0.04 * tg::relu(radius_ - ring_radius - 2);  // below 1, it absorbs the waves that leave the ring
};

// In shades of grey from 0.44 to 0.56, with 8 by 8 pixels for each cell.
bool write_picture(const std::string& path, const Tensor& speeds) {
  const Tensor shades = tg::cast(tg::round(255 * tg::clip((speeds - 0.44) / 0.12, 0, 1)), tg::uint8);
  const Tensor pixels = tg::repeat(tg::repeat(shades, 8, 0), 8, 1);
  std::ofstream file(path, std::ios::binary);
  file << "P5\n" << pixels.shape()[1] << ' ' << pixels.shape()[0] << "\n255\n";
  for (const std::uint8_t pixel : pixels.to_vector<std::uint8_t>()) file.put(static_cast<char>(pixel));
  return file.flush().good();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string path = argc > 1 ? argv[1] : "wave_speed.pgm";
  if (argc > 2 || path.starts_with('-')) {
    std::cerr << "usage: wave_inversion [PICTURE.pgm]\n";
    return 2;
  }
  const Scanner scanner;
  const Tensor truth = background + 0.05 * blob(-5, -3, 4) - 0.04 * blob(6, 4, 3);
  const Tensor recorded = scanner.traces(truth);

  const tg::Variable anomaly(tg::zeros({cells, cells}));
  // The tanh keeps every trial speed within the stable range.
  const auto speed = [&] { return background + 0.1 * tg::tanh(anomaly) * scanner.interior(); };
  const auto misfit = [&] { return tg::sum(tg::square(scanner.traces(speed()) - recorded)); };
  const tg::optim::LBFGS lbfgs;
  for (int iteration = 0; iteration < 20; ++iteration) {
    const Tensor loss = lbfgs.minimize(misfit, {anomaly});
    if (iteration % 5 == 0) std::cout << "iteration " << iteration << ": misfit " << loss.item<double>() << '\n';
  }

  const Tensor error = tg::norm(speed() - truth) / tg::norm(truth - background);
  std::cout << "error " << error.item<double>() << " of the anomaly\n";
  if (!write_picture(path, tg::concatenate({truth, speed()}, 1))) {
    std::cerr << "wave_inversion: cannot write " << path << '\n';
    return 1;
  }
  std::cout << "wrote " << path << '\n';
}

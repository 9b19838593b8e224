// What running a network from a SavedModel costs, beside the same network written by hand.
// Usage: loaded_model test/reference/models/speed_mlp/model
#include <cstdio>
#include <tuple>

#include <tapegrad/tapegrad.hpp>

#include "timing.hpp"

namespace tg = tapegrad;

namespace {

timing::Step value_and_gradient(const auto& network, const tg::Tensor& x) {
  return [&network, x] {
    tg::GradientTape tape({.watch_accessed_variables = false});
    tape.watch(x);
    std::ignore = tape.gradient(network(x), x);
  };
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return std::fputs("usage: loaded_model MODEL\n", stderr), 2;
  tg::set_num_threads(1);
  const auto start = std::chrono::steady_clock::now();
  const tg::Model model = tg::load_model(argv[1]);
  const std::chrono::duration<double, std::milli> loading = std::chrono::steady_clock::now() - start;

  const std::vector<tg::Variable> w = model.variables();
  const auto by_hand = [&](const tg::Tensor& x) {
    return tg::linear(tg::tanh(tg::linear(tg::tanh(tg::linear(x, w.at(0), w.at(1))), w.at(2), w.at(3))), w.at(4),
                      w.at(5));
  };
  const tg::Tensor x = tg::random::normal({1, 64});
  double loaded = 1e9;
  double written = 1e9;
  for (int round = 0; round < 5; ++round) {
    loaded = std::min(loaded, timing::microseconds(value_and_gradient(model, x)));
    written = std::min(written, timing::microseconds(value_and_gradient(by_hand, x)));
  }
  std::printf("first load %.2f ms\nloaded %.2f us, by hand %.2f us, ratio %.2f\n", loading.count(), loaded, written,
              loaded / written);
  return loading.count() < 20 && loaded <= 1.3 * written ? 0 : 1;
}

// Model-agnostic meta-learning: finds weights from which one gradient step, on ten points, fits any sine wave.
#include <charconv>
#include <cstddef>
#include <iostream>
#include <numbers>
#include <string_view>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace {

namespace tg = tapegrad;
namespace nn = tapegrad::nn;
using tg::Tensor;

constexpr double inner_rate = 0.01;

/// A sine wave of random height and phase.
struct Task {
  Tensor height = tg::random::uniform({}, {.low = 0.1, .high = 5});
  Tensor phase = tg::random::uniform({}, {.high = std::numbers::pi});

  /// The mean squared error on ten fresh points.
  Tensor error_of(const nn::Sequential& net) const {
    const Tensor x = tg::random::uniform({10, 1}, {.low = -5, .high = 5});
    return tg::mean(tg::square(net(x) - height * tg::sin(x + phase)));
  }
};

/// The error after one step on the task. The step makes new tensors and leaves the variables alone, so an outer tape
/// can differentiate through it.
Tensor adapted_error(const nn::Sequential& net, const Task& task) {
  const std::vector<tg::Variable> variables = net.trainable_variables();
  tg::GradientTape tape;
  std::vector<Tensor> weights = tape.gradient(task.error_of(net), variables);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = variables[i] - inner_rate * weights[i];
  const tg::Substitute adapted(variables, weights);
  return task.error_of(net);
}

Tensor plain_error(const nn::Sequential& net, const Task& task) { return task.error_of(net); }

/// Trains a network to lower `error` on random tasks, and tests it on new ones.
void train_and_test(std::string_view name, int steps, Tensor (*error)(const nn::Sequential&, const Task&)) {
  tg::random::seed(0);
  // As arguments, the layers would draw their weights in an order that the compiler chooses.
  const nn::Dense last(40, 1), middle(40, 40), first(1, 40);
  const nn::Sequential net(first, tg::relu, middle, tg::relu, last);
  const tg::optim::Adam adam(tg::optim::cosine_decay(0.01, steps));
  while (adam.iterations() < steps) {
    adam.minimize([&] { return error(net, Task()) + error(net, Task()); }, net.trainable_variables());
  }

  constexpr int tests = 200;
  double before = 0;
  double after = 0;
  tg::random::seed(1);
  for (int test = 0; test < tests; ++test) {
    const Task task;
    before += plain_error(net, task).item<double>() / tests;
    after += adapted_error(net, task).item<double>() / tests;
  }
  std::cout << name << ": error " << before << " before adapting, " << after << " after\n";
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view text = argc > 1 ? argv[1] : "1500";
  int steps = 0;
  if (argc > 2 || std::from_chars(text.begin(), text.end(), steps).ptr != text.end() || steps < 1) {
    std::cerr << "usage: meta_learning [STEPS]\n";
    return 2;
  }
  train_and_test("plain training", steps, plain_error);
  train_and_test("meta-learning", steps, adapted_error);
}

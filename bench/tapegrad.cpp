// The workloads of docs/performance.md in tapegrad, through its public interface alone.
// Usage: tapegrad THREADS|cuda [WORKLOAD...]
#include <cmath>
#include <memory>
#include <tuple>

#include <tapegrad/tapegrad.hpp>

#include "timing.hpp"

namespace {

namespace tg = tapegrad;
using tg::Tensor;
using tg::Variable;
using tg::random::normal;
using tg::random::randint;
using tg::random::uniform;
using timing::Step;
using Variables = std::vector<Variable>;

// A weight of the given shape, whose last axis is the outputs, and its bias.
struct Layer {
  Layer(Variables& all, const tg::Shape& shape, double inputs)
      : w(normal(shape) / std::sqrt(3 * inputs)), b(tg::zeros({w.shape()[w.shape().size() - 1]})) {
    all.insert(all.end(), {w, b});
  }
  Layer(Variables& all, int inputs, int outputs) : Layer(all, {inputs, outputs}, inputs) {}
  Tensor operator()(const Tensor& x) const { return tg::linear(x, w, b); }

  Variable w, b;
};

auto mlp(Variables& all, const std::vector<int>& widths, auto activation) {
  std::vector<Layer> layers;
  for (size_t i = 1; i < widths.size(); ++i) layers.emplace_back(all, widths[i - 1], widths[i]);
  return [=](Tensor x) {
    for (size_t i = 0; i + 1 < layers.size(); ++i) x = activation(layers[i](x));
    return layers.back()(x);
  };
}

constexpr auto tanh_of = [](Tensor x) { return tg::tanh(std::move(x)); };

Step chain(const tg::Shape& shape, tg::DType dtype) {
  const Tensor x = tg::full(shape, 0.5, dtype), a = tg::full(shape, 0.9, dtype), b = tg::full(shape, 0.1, dtype);
  return [=] {
    tg::GradientTape tape;
    tape.watch({x, a, b});
    Tensor y = x;
    for (int i = 0; i < 250; ++i) y = (y * a + b) * a - b;
    std::ignore = tape.gradient(tg::sum(y), {x, a, b});
  };
}

Step softmax_regression() {
  const Tensor x = uniform({100, 784}), labels = tg::one_hot(randint(0, 10, {100}), 10);
  const Variable w(tg::zeros({784, 10})), b(tg::zeros({10}));
  return [=, sgd = std::make_shared<tg::optim::SGD>(1e-4)] {
    sgd->minimize([&] { return tg::mean(-tg::sum(labels * tg::log(tg::softmax(tg::matmul(x, w) + b)), 1)); }, {w, b});
  };
}

Tensor slope(const auto& function, const Tensor& x) {
  tg::GradientTape tape({.watch_accessed_variables = false});
  tape.watch(x);
  return tape.gradient(function(x), x);
}

Step input_gradient() {
  Variables all;
  return [net = mlp(all, {64, 128, 128, 1}, tanh_of), x = normal({1, 64})] { slope(net, x); };
}

Step branches(int count) {
  Variables weights;
  for (int i = 0; i < count; ++i) weights.emplace_back(normal({64, 512 / count}));
  return [=, x = normal({32, 64})] {
    tg::GradientTape tape;
    std::vector<Tensor> parts;
    for (const Variable& w : weights) parts.push_back(tg::relu(tg::matmul(x, w)));
    std::ignore = tape.gradient(tg::sum(tg::concatenate(parts, 1)), weights);
  };
}

Step large_elementwise() {
  return [x = normal({4'000'000})] {
    slope([](const Tensor& v) { return tg::sum(tg::tanh(v) * v + tg::exp(-(v * v))); }, x);
  };
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return std::fputs("usage: tapegrad THREADS|cuda [WORKLOAD...]\n", stderr), 2;
  const bool cuda = std::string(argv[1]) == "cuda";
  const tg::DeviceScope scope(cuda ? tg::Device::cuda() : tg::Device::cpu());
  tg::random::seed(0);
  const std::vector<timing::Workload> workloads{{"scalar_chain", [] { return chain({}, tg::float64); }},
                                                {"vector_chain", [] { return chain({16}, tg::float32); }},
                                                {"softmax_regression", softmax_regression},
                                                {"input_gradient", input_gradient},
                                                {"branches_separate", [] { return branches(8); }},
                                                {"branches_joined", [] { return branches(1); }},
                                                {"large_elementwise", large_elementwise}};
  if (cuda) {
    tg::set_allow_tf32(true);
  } else {
    tg::set_num_threads(std::stoi(argv[1]));
  }
  timing::run(workloads, {argv + 2, argv + argc}, [] { tg::synchronize(); });
}

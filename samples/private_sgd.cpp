// Trains a classifier by differentially private SGD (Abadi et al., 2016): each example's gradient is clipped, and their
// sum gets noise. vmap gives the gradients of all the examples in one pass.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/tapegrad.hpp>

#include "count_argument.hpp"
#include "mnist.hpp"

namespace {

namespace tg = tapegrad;
namespace nn = tapegrad::nn;
using tg::Tensor;

constexpr double mean_batch_size = 256;
constexpr double clipping_norm = 1;
constexpr double noise_multiplier = 1.1;
constexpr double delta = 1e-5;

constexpr std::string_view usage =
    "usage: private_sgd [FOLDER [EPOCHS]]\n"
    "FOLDER holds the four MNIST files. The default is Debian's dataset-fashion-mnist, for 5 epochs.\n";

// The epsilon that `steps` steps spend, when each takes a share `rate` of the examples. It comes from the Renyi
// divergences of whole orders of the sampled Gaussian mechanism (Mironov, Talwar and Zhang, 2019).
double epsilon_after(double steps, double rate) {
  double least = INFINITY;
  for (int order = 2; order <= 64; ++order) {
    const Tensor k = tg::arange(order + 1, tg::float64);
    const Tensor log_binomials = std::lgamma(order + 1) - tg::lgamma(k + 1) - tg::lgamma(order - k + 1);
    const Tensor terms = log_binomials + k * std::log(rate) + (order - k) * std::log1p(-rate) +
                         k * (k - 1) / (2 * noise_multiplier * noise_multiplier);
    least = std::min(least, (steps * tg::logsumexp(terms).item<double>() - std::log(delta)) / (order - 1));
  }
  return least;
}

// The sum over the examples of their clipped gradients, with noise.
std::vector<Tensor> private_gradients(const nn::Sequential& net, const Tensor& images, const Tensor& labels) {
  const auto clipped = [&](const Tensor& image, const Tensor& label) {
    tg::GradientTape tape;
    const Tensor loss = tg::sparse_softmax_cross_entropy(net(image), label);
    return tg::clip_by_global_norm(tape.gradient(loss, net.trainable_variables()), clipping_norm).tensors;
  };
  std::vector<Tensor> gradients = tg::vmap(clipped)(images, labels);
  for (Tensor& gradient : gradients) {
    gradient = tg::sum(gradient, 0);
    gradient = gradient + tg::random::normal(gradient.shape(), {.stddev = noise_multiplier * clipping_norm});
  }
  return gradients;
}

void train_and_test(const mnist::Examples& train, const mnist::Examples& test, int epochs) {
  const nn::Sequential net(nn::Dense(train.images.shape()[1], 32), tg::tanh, nn::Dense(32, mnist::classes));
  const tg::optim::SGD sgd(1 / mean_batch_size);
  const double rate = std::min(mean_batch_size / static_cast<double>(train.labels.size()), 0.5);
  const auto steps_per_epoch = std::lround(1 / rate);

  for (int epoch = 1; epoch <= epochs; ++epoch) {
    for (int step = 0; step < steps_per_epoch; ++step) {
      // The bound on epsilon needs each example to be drawn by itself, so the size of a batch varies.
      const Tensor drawn = tg::random::uniform(train.labels.shape()) < rate;
      sgd.apply_gradients(
          private_gradients(net, tg::boolean_mask(train.images, drawn), tg::boolean_mask(train.labels, drawn)),
          net.trainable_variables());
    }
    std::cout << "epoch " << epoch << ": epsilon " << epsilon_after(static_cast<double>(epoch * steps_per_epoch), rate)
              << " at delta " << delta << ", test accuracy " << mnist::accuracy(net, test) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string folder = argc > 1 ? argv[1] : mnist::default_folder;
  const int epochs = count_argument(argc, argv, 2, 5);
  if (folder == "-h" || folder == "--help") {
    std::cout << usage;
    return 0;
  }
  if (argc > 3 || epochs < 1 || !std::filesystem::is_directory(folder)) {
    std::cerr << usage;
    return 2;
  }
  // Noise hides nothing from someone who knows its seed.
  std::random_device entropy;
  tg::random::seed(std::uniform_int_distribution<std::uint64_t>()(entropy));
  const mnist::Examples train = mnist::read(folder, "train");
  train_and_test(train, mnist::read(folder, "t10k"), epochs);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

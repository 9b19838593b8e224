// Trains a linear classifier on images, with a gradient tape and a training loop written by hand.
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <string>
#include <string_view>

#include <tapegrad/tapegrad.hpp>

#include "mnist.hpp"

namespace {

namespace tg = tapegrad;

constexpr int epochs = 5;
constexpr std::int64_t batch_size = 100;

constexpr std::string_view usage =
    "usage: softmax_regression [FOLDER]\n"
    "FOLDER holds the four MNIST files, gzipped or not. The default is Debian's dataset-fashion-mnist.\n";

void train_and_test(const mnist::Examples& train, const mnist::Examples& test) {
  const tg::Tensor targets = tg::one_hot(train.labels, mnist::classes);
  const tg::Variable weights(tg::zeros({train.images.shape()[1], mnist::classes}));
  const tg::Variable bias(tg::zeros({mnist::classes}));
  const tg::optim::SGD sgd(0.1);

  const std::int64_t batches = (train.labels.size() + batch_size - 1) / batch_size;
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    tg::ProgressBar progress(batches, {.label = "epoch " + std::to_string(epoch) + '/' + std::to_string(epochs)});
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      const auto rows = tg::range(batch * batch_size, (batch + 1) * batch_size);

      tg::GradientTape tape;
      const tg::Tensor probabilities = tg::softmax(tg::linear(tg::slice(train.images, rows), weights, bias));
      const tg::Tensor loss = tg::mean(-tg::sum(tg::slice(targets, rows) * tg::log(probabilities), 1));
      sgd.apply_gradients(tape.gradient(loss, {weights, bias}), {weights, bias});

      progress.advance({{"loss", loss}});
    }
  }

  const tg::Tensor guesses = tg::argmax(tg::linear(test.images, weights, bias), 1);
  std::cout << "test accuracy " << tg::mean(tg::cast(guesses == test.labels, tg::float32)).item<float>() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string folder = argc > 1 ? argv[1] : mnist::default_folder;
  if (folder == "-h" || folder == "--help") {
    std::cout << usage;
    return 0;
  }
  if (argc > 2 || !std::filesystem::is_directory(folder)) {
    std::cerr << (argc > 2 ? "too many arguments" : folder + " is not a folder") << ".\n" << usage;
    return 2;
  }
  const mnist::Examples train = mnist::read(folder, "train");
  train_and_test(train, mnist::read(folder, "t10k"));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

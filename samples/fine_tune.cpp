// Goes on training a classifier that TensorFlow saved, and keeps the new weights.
#include <filesystem>
#include <iostream>
#include <string_view>

#include <tapegrad/tapegrad.hpp>

#include "mnist.hpp"

namespace {

namespace fs = std::filesystem;
namespace tg = tapegrad;

constexpr std::string_view usage =
    "usage: fine_tune MODEL WEIGHTS [DATA]\n"
    "MODEL is a SavedModel from images [batch, 28, 28, 1] to the probabilities of ten classes, such as\n"
    "test/reference/models/fashion_cnn_keras2/model. WEIGHTS is the safetensors file to write.\n"
    "DATA holds the four MNIST files. The default is Debian's dataset-fashion-mnist.\n";

void fine_tune(const tg::Model& model, const mnist::Examples& train) {
  const tg::Batches batches({train.images, train.labels}, 32);
  const tg::optim::Adam adam(tg::optim::cosine_decay(5e-3, batches.size()));
  tg::ProgressBar progress(batches.size());
  for (const auto& [images, labels] : batches) {
    // The model ends in a softmax, whose logarithm serves as logits. The small term keeps that finite.
    const auto loss = [&] { return tg::mean(tg::sparse_softmax_cross_entropy(tg::log(model(images) + 1e-7), labels)); };
    progress.advance({{"loss", adam.minimize(loss, model.trainable_variables())}});
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1 && (argv[1] == std::string_view("-h") || argv[1] == std::string_view("--help"))) {
    std::cout << usage;
    return 0;
  }
  if (argc < 3 || argc > 4) {
    std::cerr << usage;
    return 2;
  }
  const tg::Model model = tg::load_model(argv[1]);
  const fs::path data = argc > 3 ? argv[3] : mnist::default_folder;
  const mnist::Examples test = mnist::read_images(data, "t10k");

  std::cout << "test accuracy before " << mnist::accuracy(model, test) << '\n';
  fine_tune(model, mnist::read_images(data, "train"));
  std::cout << "test accuracy after " << mnist::accuracy(model, test) << '\n';
  // tg::load_weights puts them into a model that is loaded afresh.
  tg::save_weights(argv[2], model);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Trains a convolutional network on Fashion-MNIST. Stop it at any time: run again, it goes on from its checkpoint.
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <limits>
#include <sstream>
#include <string>
#include <string_view>

#include <tapegrad/tapegrad.hpp>

#include "mnist.hpp"

namespace {

namespace fs = std::filesystem;
namespace tg = tapegrad;
namespace nn = tapegrad::nn;

constexpr int epochs = 3;
constexpr int batch_size = 32;
constexpr int steps_between_logs = 20;
constexpr int steps_between_checkpoints = 500;

constexpr std::string_view usage =
    "usage: fashion_cnn RUN [DATA [LAST_STEP]]\n"
    "RUN is a folder for the checkpoint and the logs, which `tensorboard --logdir RUN` shows.\n"
    "DATA holds the four MNIST files. The default is Debian's dataset-fashion-mnist.\n"
    "LAST_STEP pauses the run at that step.\n";

nn::Sequential make_network() {
  // Pooling first gives the same result, and leaves relu a quarter of the work.
  return nn::Sequential(nn::Conv2D(1, 16, 3, {.padding = tg::Padding::same}), nn::MaxPool2D(2), tg::relu,
                        nn::Conv2D(16, 32, 3, {.padding = tg::Padding::same}), nn::MaxPool2D(2), tg::relu,
                        nn::Flatten(), nn::Dense(7 * 7 * 32, 128), tg::relu, nn::Dropout(0.1),
                        nn::Dense(128, mnist::classes));
}

void train_and_test(const fs::path& run, const fs::path& data, std::int64_t last_step) {
  const mnist::Examples train = mnist::read_images(data, "train"), test = mnist::read_images(data, "t10k");
  const nn::Sequential net = make_network();
  const tg::Batches batches({train.images, train.labels}, batch_size);
  const tg::optim::Adam adam(tg::optim::cosine_decay(3e-3, epochs * batches.size()));

  const fs::path saved = run / "checkpoint.safetensors";
  const tg::Checkpoint checkpoint(
      {{"net", net}, {"adam", adam}, {"batches", batches}, {"random", tg::random::default_generator()}});
  if (fs::exists(saved)) checkpoint.restore(saved);
  const tg::SummaryWriter logs(run, {.resume_after = adam.iterations()});

  while (batches.epoch() < epochs) {
    const std::string epoch = "epoch " + std::to_string(batches.epoch() + 1) + '/' + std::to_string(epochs);
    tg::ProgressBar progress(batches.size(), {.label = epoch, .start = batches.position()});
    for (const auto& [images, labels] : batches) {
      const tg::Tensor loss =
          adam.minimize([&] { return tg::mean(tg::sparse_softmax_cross_entropy(net(images, nn::training), labels)); },
                        net.trainable_variables());
      progress.advance({{"loss", loss}});

      const std::int64_t step = adam.iterations();
      if (step % steps_between_logs == 0) logs.scalar("train/loss", loss, step);
      if (step % steps_between_checkpoints == 0 || step == last_step) checkpoint.save(saved);
      if (step == last_step) return;
    }
    logs.scalar("test/accuracy", mnist::accuracy(net, test), adam.iterations());
    for (const auto& [name, variable] : net.named_variables()) logs.histogram(name, variable, adam.iterations());
    checkpoint.save(saved);
  }
  std::cout << "test accuracy " << mnist::accuracy(net, test) << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1 && (argv[1] == std::string_view("-h") || argv[1] == std::string_view("--help"))) {
    std::cout << usage;
    return 0;
  }
  std::int64_t last_step = std::numeric_limits<std::int64_t>::max();
  if (argc < 2 || argc > 4 || (argc == 4 && !(std::istringstream(argv[3]) >> last_step))) {
    std::cerr << usage;
    return 2;
  }
  train_and_test(argv[1], argc > 2 ? argv[2] : mnist::default_folder, last_step);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

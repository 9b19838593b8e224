// Trains a small transformer to predict the next byte of a text, and lets it write some of its own.
#include <algorithm>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/tapegrad.hpp>

#include "char_transformer.hpp"
#include "count_argument.hpp"

namespace {

namespace tg = tapegrad;
namespace nn = tapegrad::nn;

using characters::heads;
using characters::Transformer;

constexpr int batch_size = 16;

constexpr std::string_view usage =
    "usage: char_transformer TEXT_FILE [STEPS [WIDTH [CONTEXT]]]\n"
    "The defaults are 1000 steps, a width of 128 (a multiple of 4) and a context of 64 bytes.\n";

// The mean loss on the windows of `text` that begin at `starts`.
tg::Tensor loss_at(const Transformer& model, const tg::Tensor& text, const tg::Tensor& starts, int context,
                   nn::Mode mode) {
  const tg::Tensor places = tg::expand_dims(starts, 1) + tg::arange(context, tg::int64);
  const tg::Tensor logits = model(tg::take(text, places, 0), mode);
  return tg::mean(tg::sparse_softmax_cross_entropy(logits, tg::take(text, places + 1, 0)));
}

void train(const Transformer& model, const tg::Tensor& text, int steps, int context, double rate) {
  const tg::optim::Adam adam(tg::optim::cosine_decay(rate, steps, {.alpha = 0.1}));
  tg::ProgressBar progress(steps, {.average = false});
  while (adam.iterations() < steps) {
    const tg::Tensor starts = tg::random::randint(0, text.size() - context, {batch_size});
    const tg::Tensor loss =
        adam.minimize([&] { return loss_at(model, text, starts, context, nn::training); }, model.trainable_variables());
    progress.advance({{"loss", loss}});
  }
}

double evaluate(const Transformer& model, const tg::Tensor& text, int context) {
  const tg::Tensor starts = tg::arange(0, text.size() - context, context, tg::int64);
  double total = 0;
  for (const auto& [some] : tg::Batches({starts}, batch_size, {.shuffle = false})) {
    total += loss_at(model, text, some, context, nn::inference).item<double>() * static_cast<double>(some.size());
  }
  return total / static_cast<double>(starts.size());
}

std::string generate(const Transformer& model, tg::Tensor window, int count) {
  constexpr double temperature = 0.7;
  std::string written;
  while (std::ssize(written) < count) {
    const tg::Tensor logits = tg::slice(model(tg::expand_dims(window)), 0, -1);
    // With Gumbel noise added, the largest logit is a draw from the softmax.
    const tg::Tensor noise = -tg::log(-tg::log(tg::random::uniform(logits.shape())));
    const tg::Tensor next = tg::cast(tg::argmax(logits / temperature + noise, tg::keepdims), tg::uint8);
    written += static_cast<char>(next.item<int>());
    window = tg::concatenate({tg::slice(window, tg::range(1, {})), next});
  }
  return written;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && (std::string_view(argv[1]) == "-h" || std::string_view(argv[1]) == "--help")) {
    std::cout << usage;
    return 0;
  }
  const int steps = count_argument(argc, argv, 2, 1000);
  const int width = count_argument(argc, argv, 3, 128);
  const int context = count_argument(argc, argv, 4, 64);
  if (argc < 2 || argc > 5 || std::min({steps, width, context}) < 1 || width % heads != 0) {
    std::cerr << usage;
    return 2;
  }
  std::ostringstream contents;
  contents << std::ifstream(argv[1], std::ios::binary).rdbuf();
  const std::string characters = contents.str();
  const std::int64_t held = std::ssize(characters) / 10;
  if (held <= context) {
    std::cerr << argv[1] << " must be a readable file of at least " << 10 * (context + 1LL) << " bytes.\n";
    return 1;
  }
  const tg::Tensor text = tg::tensor(std::vector<std::uint8_t>(characters.begin(), characters.end()));
  const std::vector<tg::Tensor> parts = tg::split_with_sizes(text, {-1, held});

  const Transformer model(width, context);
  train(model, parts[0], steps, context, 0.4 / width);  // A wider model needs smaller steps.
  std::cout << "held-out loss " << evaluate(model, parts[1], context) << " nats per byte\n";
  std::cout << generate(model, tg::slice(text, tg::range(-context, {})), 5 * context) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

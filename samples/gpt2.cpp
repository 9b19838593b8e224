// Fine-tunes GPT-2 from Hugging Face on token ids, and writes it back for Python's transformers to load.
#include "gpt2.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <string_view>

#include <tapegrad/tapegrad.hpp>

#include "count_argument.hpp"

namespace {

namespace tg = tapegrad;

constexpr std::int64_t batch_size = 2, longest_row = 128;

constexpr std::string_view usage =
    "usage: gpt2 MODEL_FOLDER TOKENS.npy OUTPUT_FOLDER [STEPS]\n"
    "MODEL_FOLDER holds config.json and model.safetensors, as those of distilbert/distilgpt2 do.\n"
    "TOKENS.npy is a vector of ids, as from numpy.save(path, tokenizer.encode(text)). The default is 100 steps.\n";

void fine_tune(const gpt2::Model& model, const tg::Tensor& tokens, int steps) {
  const std::int64_t length = std::min({longest_row, model.context(), tokens.size()});
  const tg::Tensor rows = tg::reshape(tg::slice(tokens, tg::range(0, tokens.size() / length * length)), {-1, length});
  const tg::Tensor first_rows = tg::slice(rows, tg::range(0, batch_size));
  std::cout << "loss on the first rows before " << model.loss(first_rows).item<float>() << '\n';

  const tg::Batches batches({rows}, batch_size);
  const tg::optim::Adam adam(tg::optim::cosine_decay(5e-5, steps));
  tg::ProgressBar progress(steps, {.average = false});
  while (adam.iterations() < steps) {
    const tg::Tensor ids = batches.next()[0];
    const tg::Tensor loss =
        adam.minimize([&] { return model.loss(ids, tg::nn::training); }, model.trainable_variables());
    progress.advance({{"loss", loss}});
  }
  std::cout << "loss on the first rows after " << model.loss(first_rows).item<float>() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && (std::string_view(argv[1]) == "-h" || std::string_view(argv[1]) == "--help")) {
    std::cout << usage;
    return 0;
  }
  const int steps = count_argument(argc, argv, 4, 100);
  if (argc < 4 || argc > 5 || steps < 1) {
    std::cerr << usage;
    return 2;
  }
  const tg::Tensor tokens = tg::io::read_npy(argv[2]);
  if (tokens.rank() != 1 || tokens.size() < 2 || !tg::is_integer(tokens.dtype())) {
    std::cerr << argv[2] << " must hold a vector of at least two integers.\n";
    return 1;
  }
  const gpt2::Model model(argv[1]);
  std::filesystem::create_directories(argv[3]);  // A bad path fails now, and not after the training.
  fine_tune(model, tokens, steps);
  model.save(argv[3]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

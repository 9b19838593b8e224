// Compares the loss and every gradient of the GPT-2 sample with those that gpt2_reference.py stored from PyTorch.
// Usage: gpt2_gradients MODEL_FOLDER EXPECTED.safetensors TOLERANCE
#include <iostream>
#include <string>
#include <vector>

#include "../../samples/gpt2.hpp"

namespace tg = tapegrad;

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  const gpt2::Model model(argv[1]);
  const auto expected = tg::io::read_safetensors(argv[2]);
  const double tolerance = std::stod(argv[3]);

  tg::GradientTape tape;
  const tg::Tensor loss = model.loss(expected.at("ids"));
  const std::vector<tg::Variable> variables = model.trainable_variables();
  const std::vector<tg::Tensor> gradients = tape.gradient(loss, variables);

  // Each error is a share of the tensor's largest element, so that small gradients are held to the same standard.
  const auto error_of = [&](const std::string& name, const tg::Tensor& ours) {
    const tg::Tensor& theirs = expected.at(name);
    return (tg::max(tg::abs(ours - theirs)) / tg::max(tg::abs(theirs))).item<double>();
  };
  std::cout.precision(8);
  std::cout << "loss " << loss.item<double>() << ", PyTorch's " << expected.at("loss").item<double>() << '\n';
  bool matches = error_of("loss", loss) <= tolerance && expected.size() == variables.size() + 2;
  double worst = 0;
  std::string worst_name;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const std::string& name = variables[i].name();
    const double error = error_of(name.starts_with("transformer.") ? name : "transformer." + name, gradients[i]);
    matches = matches && error <= tolerance;
    if (error <= worst) continue;
    worst = error;
    worst_name = name;
  }
  std::cout.precision(2);
  std::cout << variables.size() << " gradients, with a largest relative error of " << worst << " in " << worst_name
            << '\n';
  return matches ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

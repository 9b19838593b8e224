// Prints a model's outputs, and the gradient of the sum of each by each input.
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace {

namespace tg = tapegrad;

constexpr std::string_view usage =
    "usage: model_gradient MODEL [INPUT...]\n"
    "MODEL is a SavedModel's folder. Give a .npy or CSV file for each input, in the order that is printed,\n"
    "or none to run it on made-up inputs.\n";

/// Values from 0.1 to 0.9, where most functions are smooth, or for an index or a count, ones.
tg::Tensor made_up(const tg::TensorSpec& input) {
  constexpr std::int64_t batch_size = 2;
  // A free inner length is most often that of an image, which pooling halves several times.
  constexpr std::int64_t inner_length = 32;
  tg::Shape shape;
  for (const std::int64_t length : input.shape.value_or(std::vector<std::int64_t>{-1})) {
    shape.push_back(length >= 0 ? length : shape.empty() ? batch_size : inner_length);
  }
  tg::Tensor ones = tg::ones(shape, input.dtype.value_or(tg::float32));
  if (!tg::is_floating(ones.dtype())) return ones;
  return tg::reshape(tg::linspace(0.1, 0.9, ones.size(), ones.dtype()), shape);
}

/// A model never casts or reshapes its inputs, so a table is read in the input's dtype, and each row given its shape.
tg::Tensor read(const std::string& file, const tg::TensorSpec& input) {
  if (file.ends_with(".npy")) return tg::io::read_npy(file);
  tg::Tensor table = tg::io::read_csv(file, {.dtype = input.dtype.value_or(tg::float32)});
  if (!input.shape) return table;
  tg::Shape shape = *input.shape;
  if (shape.size() > 1) shape[0] = table.shape()[0];
  return tg::reshape(table, shape);
}

void print_gradients(const tg::Model& model, const std::vector<tg::Tensor>& inputs) {
  // It is asked once for each output, and for no gradients by the weights.
  tg::GradientTape tape({.persistent = true, .watch_accessed_variables = false});
  std::vector<tg::Tensor> sources;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::cout << "\ninput " << model.inputs()[i].name << ":\n" << inputs[i] << '\n';
    if (!tg::is_floating(inputs[i].dtype())) continue;
    tape.watch(inputs[i]);
    sources.push_back(inputs[i]);
    names.push_back(model.inputs()[i].name);
  }

  const std::vector<tg::Tensor> outputs = model.call(inputs);

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = model.outputs()[i].name;
    std::cout << "\noutput " << name << ":\n" << outputs[i] << '\n';
    if (!tg::is_floating(outputs[i].dtype()) || sources.empty()) continue;
    const auto gradients = tape.gradient(outputs[i], sources, {.unconnected = tg::Unconnected::zero});
    for (std::size_t j = 0; j < gradients.size(); ++j) {
      std::cout << "\ngradient of sum(" << name << ") by " << names[j] << ":\n" << gradients[j] << '\n';
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.empty()) {
    std::cerr << usage;
    return 2;
  }
  if (arguments[0] == "-h" || arguments[0] == "--help") {
    std::cout << usage;
    return 0;
  }

  const tg::Model model = tg::load_model(arguments[0]);
  std::cout << model << '\n';
  const std::size_t files = arguments.size() - 1;
  if (files != 0 && files != model.inputs().size()) {
    std::cerr << "the model needs " << model.inputs().size() << " input files, not " << files << ".\n" << usage;
    return 2;
  }
  std::vector<tg::Tensor> inputs;
  // Naming the inputs makes positions follow the printed order, whichever the saved function has.
  tg::ModelSelection selection;
  for (const tg::TensorSpec& input : model.inputs()) {
    selection.inputs.push_back(input.name);
    inputs.push_back(files == 0 ? made_up(input) : read(arguments[1 + inputs.size()], input));
  }
  print_gradients(model.select(selection), inputs);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Prints each sample of the op table as a line of JSON, for store_expected.py.
#include <iomanip>
#include <iostream>

#include "ops/row.hpp"

namespace {

using tapegrad::Tensor;

void print(const Tensor& x) {
  std::cout << R"({"dtype": ")" << x.dtype() << R"(", "shape": )" << x.shape() << R"(, "values": [)";
  const char* separator = "";
  for (const double value : x.to_vector<double>()) std::cout << std::exchange(separator, ",") << value;
  std::cout << "]}";
}

}  // namespace

int main() try {
  using namespace tapegrad::testing;
  std::cout << std::setprecision(17);
  for (const Family* family : families()) {
    for (const Row& row : family->rows()) {
      for (std::size_t sample = 0; sample < row.samples.size(); ++sample) {
        const std::vector<Tensor> inputs = inputs_of(row, sample);
        const Tensor cotangent = cotangent_of(row, row.call(inputs).shape());
        std::cout << R"({"family": ")" << family->name << R"(", "row": )" << std::quoted(row.name) << R"(, "sample": )"
                  << sample << R"(, "torch": )" << std::quoted(row.torch) << R"(, "cotangent": )";
        print(cotangent);
        std::cout << R"(, "inputs": [)";
        for (const Tensor& input : inputs) {
          if (&input != inputs.data()) std::cout << ',';
          print(input);
        }
        std::cout << "]}\n";
      }
    }
  }
} catch (const std::exception& error) {
  std::cerr << '\n' << error.what() << '\n';
  return 1;
}

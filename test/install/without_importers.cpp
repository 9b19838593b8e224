// A user's program, linked against the library as -Dimporters=false builds it.
#include <iostream>
#include <string_view>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

bool differentiates() {
  const tg::Variable x(tg::tensor(3.0));
  tg::GradientTape tape;
  return tape.gradient(x * x, x).item<double>() == 6.0;
}

bool refuses_models() {
  try {
    tg::load_model("model.onnx")(tg::tensor(1.0));
  } catch (const tg::UnsupportedError& error) {
    std::cout << error.what() << '\n';
    return std::string_view(error.what()).find("-Dimporters=true") != std::string_view::npos;
  }
  return false;
}

}  // namespace

int main() { return differentiates() && refuses_models() && tg::supported_onnx_ops().empty() ? 0 : 1; }

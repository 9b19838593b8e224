// A user's shared library, which holds the static libtapegrad and is opened by a program that is already running.
#include <tapegrad/autodiff/gradient_tape.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/factories.hpp>

namespace tg = tapegrad;

extern "C" double slope_of_cube(double at) {
  const tg::Tensor x = tg::tensor(at);
  tg::GradientTape tape;
  tape.watch(x);
  return tape.gradient(x * x * x, x).item<double>();
}

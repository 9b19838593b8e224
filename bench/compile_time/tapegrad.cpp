#include <iostream>
#include <tapegrad/tapegrad.hpp>

int main() {
  const tapegrad::Variable w(tapegrad::ones({3, 2}));
  const tapegrad::Tensor x = tapegrad::ones({4, 3});
  tapegrad::GradientTape tape;
  const tapegrad::Tensor loss = tapegrad::sum(tapegrad::tanh(tapegrad::matmul(x, w)));
  std::cout << tape.gradient(loss, w) << '\n';
}

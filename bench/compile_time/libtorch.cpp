#include <torch/torch.h>

#include <iostream>

int main() {
  const torch::Tensor w = torch::ones({3, 2}, torch::requires_grad());
  const torch::Tensor x = torch::ones({4, 3});
  const torch::Tensor loss = torch::sum(torch::tanh(torch::matmul(x, w)));
  std::cout << torch::autograd::grad({loss}, {w})[0] << '\n';
}

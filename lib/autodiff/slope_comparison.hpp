// Holding the first derivatives of a function to its central differences.
#pragma once

#include <random>
#include <string>
#include <vector>

#include <tapegrad/autodiff/gradient_check.hpp>

namespace tapegrad::detail {

enum class Mode : std::uint8_t { reverse, forward };

/// A function between float64 tensors, at one point, with the words for its arguments and results.
struct Subject {
  CheckedFunction function;
  Tensors inputs;
  Tensors outputs;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
};

/// The derivative of `function` by its inputs in [first, last): in reverse mode their gradients, given a seed for each
/// output, and in forward mode the outputs' tangents, given a seed for each of those inputs.
Tensors differentiate(Mode mode, const CheckedFunction& function, const Tensors& inputs, const Tensors& seeds,
                      std::size_t first, std::size_t last);

/// A tensor like `x` of random numbers, none of them near zero.
Tensor random_like(const Tensor& x, std::mt19937_64& random);

/// A sentence about the worst slope that `mode` gets wrong, or nothing if there is none.
std::string find_wrong_slope(const Subject& subject, Mode mode, const CheckGradientsOptions& options,
                             std::mt19937_64& random);

}  // namespace tapegrad::detail

// Compares the first derivatives of a function with its central differences.
#pragma once

#include <random>
#include <string>
#include <vector>

#include <tapegrad/autodiff/gradient_check.hpp>

namespace tapegrad::detail {

enum class Mode : std::uint8_t { reverse, forward };

/// The function under test, on float64 tensors, with the point to check it at and the names of its arguments and
/// results for messages.
struct Subject {
  CheckedFunction function;
  Tensors inputs;
  Tensors outputs;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
};

/// The derivative of `function` with respect to its inputs in [first, last). In reverse mode, `seeds` has a cotangent
/// for each output, and the result is those inputs' gradients. In forward mode, it has a tangent for each of those
/// inputs, and the result is the outputs' tangents.
Tensors differentiate(Mode mode, const CheckedFunction& function, const Tensors& inputs, const Tensors& seeds,
                      std::size_t first, std::size_t last);

/// A tensor like `x` of random numbers, none of them near zero.
Tensor random_like(const Tensor& x, std::mt19937_64& random);

/// A sentence about the worst slope that `mode` gets wrong, or nothing if there is none.
std::string find_wrong_slope(const Subject& subject, Mode mode, const CheckGradientsOptions& options,
                             std::mt19937_64& random);

}  // namespace tapegrad::detail

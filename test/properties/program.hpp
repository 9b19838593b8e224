// A function of some tensors as a list of steps, which can be run under any recorder, and printed.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace tapegrad::testing {

using Tensors = std::vector<Tensor>;

/// Computes a value from operands that it may move from.
using Operation = std::function<Tensor(Tensors& operands)>;

struct Step {
  std::string text;
  /// Empty for an input.
  Operation operation;
  /// The places of earlier steps. For an input, its own place among the inputs.
  std::vector<std::size_t> operands;
  Shape shape;
  /// Whether its last user gets the only handle, and so may overwrite it.
  bool expires = false;
};

struct Program {
  /// The last gives the result.
  std::vector<Step> steps;
  /// The point at which it was made, and near which it is smooth.
  Tensors inputs;
  std::vector<bool> is_variable;
};

/// The result for `inputs`. One that is a variable is read at each use.
Tensor run(const Program& program, const std::vector<Source>& inputs);

/// A line for each step.
std::string to_string(const Program& program);

/// The program of `seed`, with a float64 scalar as its result.
Program random_program(std::uint64_t seed);

}  // namespace tapegrad::testing

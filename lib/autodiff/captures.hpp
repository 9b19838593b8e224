#pragma once

#include <functional>
#include <vector>

#include <tapegrad/autodiff/arguments.hpp>

namespace tapegrad::detail {

/// What a function used besides its arguments, of the things that the listening recorders could differentiate by.
struct Captures {
  Tensors outputs;
  std::vector<Variable> variables;
  Tensors tensors;

  /// The inputs of an op that stands for the whole call: the arguments, the variables' keys, then the tensors.
  Tensors inputs(const Tensors& arguments) const;
};

/// Calls `function` on fresh identities of `arguments`, and finds what it captures. Unless `recorded`, the recorders
/// hear none of its ops, but still learn which variables it read. Errors name `op`.
Captures run_capturing(std::string_view op, const std::function<Tensors(const Tensors&)>& function,
                       const Tensors& arguments, bool recorded);

/// Each tensor under a fresh identity. Errors name `op`.
Tensors fresh_identities(std::string_view op, const Tensors& tensors);

}  // namespace tapegrad::detail

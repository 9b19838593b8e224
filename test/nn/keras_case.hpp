// Compares a module with the Keras layer of a case in cases/, whose results store_expected.py has stored.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "catch.hpp"

namespace tapegrad::testing {

using Tensors = std::vector<Tensor>;

/// A module's variables, and how to call it on the inputs of a case.
struct Subject {
  /// Calls it as `call(module, inputs, mode)`, which gives the list of outputs.
  template <class Module>
  Subject(const Module& module, const auto& call)
      : variables(module.named_variables()),
        outputs([=](const Tensors& inputs, nn::Mode mode) -> Tensors { return call(module, inputs, mode); }) {}

  /// Calls it as `module(input, mode)`.
  template <class Module>
  Subject(const nn::Module<Module>& module)
      : variables(module.named_variables()),
        outputs([layer = static_cast<const Module&>(module)](const Tensors& inputs, nn::Mode mode) {
          return Tensors{layer(inputs.at(0), mode)};
        }) {}

  std::vector<std::pair<std::string, Variable>> variables;
  std::function<Tensors(const Tensors&, nn::Mode)> outputs;
};

/// Gives what `make` returns the weights of the case `name` in cases/`family`.py. In both precisions and both modes, it
/// must then have Keras's outputs, its gradients by every input and weight, and its weights afterwards. `tolerance` is
/// for float64, and may be raised where Keras computes in float32.
void check_like_keras(const std::string& family, const std::string& name, const std::function<Subject(DType)>& make,
                      double tolerance = 1e-11);

}  // namespace tapegrad::testing

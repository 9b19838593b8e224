#pragma once

#include <functional>
#include <vector>

#include <tapegrad/autodiff/arguments.hpp>
#include <tapegrad/dispatch/op.hpp>

#include "core/block.hpp"

namespace tapegrad::detail {

/// What a function used besides its arguments, of the things that the listening recorders could differentiate by.
struct Captures {
  Tensors outputs;  // each with an identity that began within the call
  std::vector<Variable> variables;
  Tensors origins;  // where each variable's derivative goes: its key, or the tensor that is substituted for it
  Tensors tensors;

  /// The inputs of an op that stands for the whole call: the arguments, the variables' origins, then the tensors.
  Tensors inputs(const Tensors& arguments) const;
};

struct CaptureOptions {
  /// If not, the recorders record none of the function's ops, but still learn which variables it read.
  bool recorded = true;
  /// Whether a variable under a `Substitute` still counts as one. Otherwise its substitute is a captured tensor.
  bool substituted_variables = false;
};

/// Calls `function` on fresh identities of `arguments`, and finds what it captures. Errors name `op`.
Captures run_capturing(std::string_view op, const std::function<Tensors(const Tensors&)>& function,
                       const Tensors& arguments, CaptureOptions options = {});

/// Records a whole call as one op. Its outputs keep their identities, so that a rule which has captured one is
/// differentiated through that op, however the function computed it.
void record_call(const OpDefinition& op, const void* attributes, const Tensors& inputs, const Tensors& outputs);

/// Each tensor under a fresh identity. Errors name `op`.
Tensors fresh_identities(std::string_view op, const Tensors& tensors);

}  // namespace tapegrad::detail

// What a higher derivative needs to know of the function of a custom gradient.
#pragma once

#include <deque>
#include <functional>

#include "autodiff/transforms/captures.hpp"
#include "dispatch/stored_application.hpp"

namespace tapegrad::detail {

/// How the function may have hidden from the recorders what its rules capture.
struct Hiding {
  Tensors inputs;   // those that it may have hidden, or none
  bool in_numbers;  // whether C++ numbers may hold them, and not only tensors
  IdSpan made;
};

/// Follows the function, if a higher derivative can be asked for.
class FollowedFunction {
 public:
  Tensors run(const std::function<Tensors(const Tensors&)>& function, const Tensors& arguments);

  const Hiding& hiding() const { return hiding_; }

  /// Records the whole call, and then again the function's ops on its outputs. So what a rule captured of those is
  /// differentiated through the call, and not through whatever search found the outputs.
  void record(const OpDefinition& op, const void* attributes, const Tensors& inputs, const Tensors& outputs) const;

 private:
  std::deque<StoredApplication> ops_;
  Hiding hiding_{};
};

/// Runs a rule on `given`. A result that may depend on what the function hid cannot be differentiated by that.
Tensors run_custom_rule(const Hiding& hiding, const Tensors& given, const std::function<Tensors()>& rule);

}  // namespace tapegrad::detail

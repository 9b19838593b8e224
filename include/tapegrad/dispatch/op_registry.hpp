#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/dispatch/op.hpp>

namespace tapegrad {

namespace detail {
struct Override;
TAPEGRAD_API void register_op(const OpDefinition& op);
}  // namespace detail

/// Lists `Op` under its name, so that `registered_ops` and `GradientOverride` know it. Repeating it does nothing, and
/// a name that another op has is an error.
template <class Op>
void register_op() {
  detail::register_op(detail::definition_of<Op>);
}

/// The names of the primitive ops, built in or registered, in alphabetical order. Other ops are composed of these.
TAPEGRAD_API std::vector<std::string> registered_ops();

/// Gives the calls of one op that this thread makes while it lives another gradient, whenever they are differentiated.
class TAPEGRAD_API GradientOverride {
 public:
  /// Returns a gradient for each input, undefined for none, from a call that keeps everything and its cotangent.
  using Rule = std::function<std::vector<Tensor>(const OpCall& call, const Tensor& cotangent)>;
  /// The same for an op with several outputs. An output that the target does not depend on has an undefined cotangent.
  struct PerOutput {
    std::function<std::vector<Tensor>(const OpCall& call, const std::vector<Tensor>& cotangents)> rule;
  };

  [[nodiscard]] GradientOverride(std::string_view op, Rule rule);
  [[nodiscard]] GradientOverride(std::string_view op, PerOutput rule);
  GradientOverride(const GradientOverride&) = delete;
  GradientOverride& operator=(const GradientOverride&) = delete;
  ~GradientOverride();

 private:
  std::shared_ptr<const detail::Override> override_;
};

}  // namespace tapegrad

#pragma once

#include <memory>
#include <string_view>

#include <tapegrad/dispatch/op_registry.hpp>

namespace tapegrad::detail {

/// What is recorded in place of an op whose gradient is overridden. Its attributes are a shared pointer to this.
struct Override {
  OpDefinition definition;
  GradientOverride::PerOutput replacement;
};

/// This thread's latest override of `op`, or null.
const std::shared_ptr<const Override>* find_override(std::string_view op);

}  // namespace tapegrad::detail

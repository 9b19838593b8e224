#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <tapegrad/dispatch/op_registry.hpp>

namespace tapegrad::detail {

/// What is recorded in place of an op whose gradient is overridden. Its attributes are a shared pointer to this.
struct Override {
  OpDefinition definition;
  GradientOverride::PerOutput replacement;
};

using Overrides = std::vector<std::shared_ptr<const Override>>;

/// This thread's overrides, oldest first.
const Overrides& active_overrides();

/// Puts others in their place while it lives.
class ReplacedOverrides {
 public:
  explicit ReplacedOverrides(Overrides others);
  ReplacedOverrides(const ReplacedOverrides&) = delete;
  ReplacedOverrides& operator=(const ReplacedOverrides&) = delete;
  ~ReplacedOverrides();

 private:
  void exchange() noexcept;

  Overrides set_aside_;
};

/// This thread's latest override of `op`, or null.
const std::shared_ptr<const Override>* find_override(std::string_view op);

}  // namespace tapegrad::detail

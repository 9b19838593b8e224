#pragma once

#include <cfenv>

namespace tapegrad::detail {

/// Turns every trap off, and at its end puts the whole floating-point environment back. It is slower than
/// `MaskedExceptions`, but covers the x87 unit too, in which `long double` is computed.
class HeldEnvironment {
 public:
  HeldEnvironment() noexcept { std::feholdexcept(&saved_); }
  HeldEnvironment(const HeldEnvironment&) = delete;
  HeldEnvironment& operator=(const HeldEnvironment&) = delete;
  ~HeldEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace tapegrad::detail

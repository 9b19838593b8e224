// A program that traps floating-point exceptions, or tests their flags.
#pragma once

#include <cfenv>
#include <functional>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "catch.hpp"

namespace tapegrad::testing {

/// All but the inexact one.
inline constexpr int serious_exceptions = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW;

/// The exceptions that `float` and `double` trap. On x86-64, `fegetexcept` gives those of `long double`.
inline int enabled_traps() {
#if defined(__x86_64__)
  return static_cast<int>(~_mm_getcsr() >> 7) & FE_ALL_EXCEPT;
#else
  return fegetexcept();
#endif
}

/// Clears the flags, and while it lives traps `exceptions`, if the processor can. Most of ARM's cannot.
class Trapping {
 public:
  explicit Trapping(int exceptions = serious_exceptions) {
    std::feholdexcept(&saved_);
    feenableexcept(exceptions);
  }
  Trapping(const Trapping&) = delete;
  Trapping& operator=(const Trapping&) = delete;
  ~Trapping() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// Checks that `work` sets no flag, and then that it survives traps and leaves them on.
inline void check_raises_nothing(const std::function<void()>& work) {
  for (const int exceptions : {0, serious_exceptions}) {
    const Trapping trapping(exceptions);
    const int traps = enabled_traps();
    work();
    const int raised = std::fetestexcept(serious_exceptions);
    CHECK(enabled_traps() == traps);
    CHECK(raised == 0);
    if (raised != 0) return;
  }
}

}  // namespace tapegrad::testing

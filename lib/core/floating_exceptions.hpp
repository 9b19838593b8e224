// Keeps the library's floating-point exceptions from the program, which may trap them or test their flags.
//
// Kernels compute padding lanes and both sides of a select, and derivative rules run on NaN by design, so exceptions
// say nothing about a result. The rounding mode and flush-to-zero stay as the program set them.
#pragma once

#include <cstdint>
#include <utility>

namespace tapegrad::detail {

/// A thread's traps and flags, for `float` and `double`. Only `long double` uses those of the x87.
class FloatingState {
 public:
  bool is_masked() const { return is_masked_; }
  /// Notes the program's traps and flags, and turns the traps off.
  void mask() noexcept;
  /// Puts them back. The inexact flag may stay set, since nearly every op raises it and changing a flag is slow.
  void unmask() noexcept;

 private:
  bool is_masked_ = false;
#if defined(__x86_64__)
  std::uint32_t mxcsr_ = 0;
#else
  std::uint64_t fpcr_ = 0, fpsr_ = 0;
#endif
};

// The clobbers keep arithmetic on what is in memory between the two.
#if defined(__x86_64__)
inline void FloatingState::mask() noexcept {
  constexpr std::uint32_t masks = 0x1F80;
  is_masked_ = true;
  asm volatile("stmxcsr %0" : "=m"(mxcsr_) : : "memory");
  if ((mxcsr_ & masks) != masks) [[unlikely]] {
    const std::uint32_t masked = mxcsr_ | masks;
    asm volatile("ldmxcsr %0" : : "m"(masked) : "memory");
  }
}

// Writing the value that the register already has costs less than reading it to see.
inline void FloatingState::unmask() noexcept {
  constexpr std::uint32_t inexact = 0x20;
  is_masked_ = false;
  if ((mxcsr_ & inexact) == 0) [[unlikely]] {
    std::uint32_t now = 0;
    asm volatile("stmxcsr %0" : "=m"(now) : : "memory");
    mxcsr_ |= now & inexact;
  }
  asm volatile("ldmxcsr %0" : : "m"(mxcsr_) : "memory");
}
#else
inline constexpr std::uint64_t fpcr_traps = 0x9F00;

inline void FloatingState::mask() noexcept {
  is_masked_ = true;
  asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(fpcr_), "=r"(fpsr_) : : "memory");
  if ((fpcr_ & fpcr_traps) != 0) asm volatile("msr fpcr, %0" : : "r"(fpcr_ & ~fpcr_traps) : "memory");
}

inline void FloatingState::unmask() noexcept {
  constexpr std::uint64_t inexact = 0x10;
  is_masked_ = false;
  std::uint64_t now = 0;
  asm volatile("mrs %0, fpsr" : "=r"(now) : : "memory");
  fpsr_ |= now & inexact;
  if (fpsr_ != now) asm volatile("msr fpsr, %0" : : "r"(fpsr_) : "memory");
  if ((fpcr_ & fpcr_traps) != 0) asm volatile("msr fpcr, %0" : : "r"(fpcr_) : "memory");
}
#endif

[[gnu::tls_model("initial-exec")]] extern constinit thread_local FloatingState floating_state;

/// While it lives nothing traps, and afterwards the flags are as they were. Inside another it costs next to nothing.
/// A compiler may move arithmetic out of the scope if only a local number or the return value takes its result.
class MaskedExceptions {
 public:
  [[nodiscard, gnu::always_inline]] MaskedExceptions() noexcept : outermost_(!floating_state.is_masked()) {
    if (outermost_) floating_state.mask();
  }
  MaskedExceptions(const MaskedExceptions&) = delete;
  MaskedExceptions& operator=(const MaskedExceptions&) = delete;
  [[gnu::always_inline]] ~MaskedExceptions() {
    if (outermost_) floating_state.unmask();
  }

 private:
  bool outermost_;
};

/// Gives the program its traps and flags back while its own code runs. What that code does to them lasts.
class UnmaskedExceptions {
 public:
  [[nodiscard]] UnmaskedExceptions() noexcept;
  UnmaskedExceptions(const UnmaskedExceptions&) = delete;
  UnmaskedExceptions& operator=(const UnmaskedExceptions&) = delete;
  ~UnmaskedExceptions();

 private:
  bool was_masked_;
};

/// A function of the program's, made to run under `UnmaskedExceptions`.
auto unmasked(auto function) {
  return [function = std::move(function)](auto&&... arguments) {
    const UnmaskedExceptions programs_own;
    return function(std::forward<decltype(arguments)>(arguments)...);
  };
}

}  // namespace tapegrad::detail

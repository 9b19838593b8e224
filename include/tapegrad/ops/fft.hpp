// Discrete Fourier transforms of real signals, in n log n time at every length.
#pragma once

#include <cstdint>
#include <optional>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

struct FftOptions {
  /// The length of the signal. The input is cut, or padded with zeros, at its end to suit it.
  std::optional<std::int64_t> length = std::nullopt;
  /// The axis along which the signal runs.
  Axis axis = -1;
};

/// Complex numbers, as their two parts.
struct Spectrum {
  Tensor real;
  Tensor imag;
};

/// The first `length / 2 + 1` frequencies of a floating signal, unscaled.
TAPEGRAD_API Spectrum rfft(const Tensor& x, const FftOptions& options = {});

/// The inverse of `rfft`. Unless it is given, the length is `2 * (frequencies - 1)`. The imaginary parts that a real
/// signal cannot have, at frequencies 0 and `length / 2`, are ignored.
TAPEGRAD_API Tensor irfft(const Tensor& real, const Tensor& imag, const FftOptions& options = {});
inline Tensor irfft(const Spectrum& spectrum, const FftOptions& options = {}) {
  return irfft(spectrum.real, spectrum.imag, options);
}

}  // namespace tapegrad

// Fourier transforms of real signals along the last axis. They run on the host, whatever the device.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "cpu/linalg/fourier.hpp"

namespace tapegrad::kernel {

using host::longest_signal;

constexpr std::int64_t frequency_count(std::int64_t length) { return length / 2 + 1; }

/// The real and the imaginary parts.
std::array<Tensor, 2> rfft(std::string_view op, const Tensor& x);

/// The signals of `length` that have these frequencies.
Tensor irfft(std::string_view op, const Tensor& real, const Tensor& imag, std::int64_t length);

}  // namespace tapegrad::kernel

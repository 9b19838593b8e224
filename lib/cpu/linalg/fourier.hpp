// Fourier transforms of real float64 rows in host memory, in n log n time at every length.
#pragma once

#include "cpu/linalg/matrix_routines.hpp"

namespace tapegrad::kernel::host {

/// Eigen counts in `int`, and some lengths are padded to between two and four times their own.
inline constexpr std::int64_t longest_signal = 1 << 29;

/// Writes the first n / 2 + 1 frequencies of each row of `signals`, which has n columns.
void transform_rows(Matrix signals, Matrix real, Matrix imag);

/// The inverse. It ignores the imaginary parts that a real signal cannot have.
void restore_rows(Matrix real, Matrix imag, Matrix signals);

}  // namespace tapegrad::kernel::host

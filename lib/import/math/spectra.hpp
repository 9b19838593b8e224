// Discrete Fourier transforms with every frequency, built on those of real signals. Axes count from 0.
#pragma once

#include "import/math/complex_math.hpp"

namespace tapegrad::importer {

/// All of the frequencies of a real signal: those that `rfft` leaves out mirror the others.
Complex whole_spectrum(const Tensor& x, int axis);

/// The transform, or its inverse, over the axes from `first` up to but not including `last`.
Complex transformed(Complex z, int first, int last, bool inverse);

}  // namespace tapegrad::importer

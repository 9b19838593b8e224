#include "import/math/spectra.hpp"

#include <tapegrad/ops/fft.hpp>
#include <tapegrad/ops/joining.hpp>

#include "ops/slice_axis.hpp"

namespace tapegrad::importer {

using detail::slice_axis;

Complex whole_spectrum(const Tensor& x, int axis) {
  const auto [real, imag] = rfft(x, {.axis = axis});
  const SliceIndex mirror = range((x.shape()[axis] - 1) / 2, 0, -1);
  return {concatenate({real, slice_axis(real, axis, mirror)}, axis),
          concatenate({imag, -slice_axis(imag, axis, mirror)}, axis)};
}

Complex transformed(Complex z, int first, int last, bool inverse) {
  if (z.real.size() == 0) return z;
  for (int axis = first; axis < last; ++axis) {
    const Complex of_real = whole_spectrum(z.real, axis);
    const Complex of_imag = whole_spectrum(z.imag, axis);
    if (inverse) {
      z = complex::scale({of_real.real + of_imag.imag, of_imag.real - of_real.imag},
                         1 / static_cast<double>(z.real.shape()[axis]));
    } else {
      z = {of_real.real - of_imag.imag, of_real.imag + of_imag.real};
    }
  }
  return z;
}

}  // namespace tapegrad::importer

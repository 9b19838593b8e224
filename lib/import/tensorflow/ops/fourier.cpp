// Discrete Fourier transforms over the last one, two or three axes.
#include <algorithm>
#include <utility>

#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/fft.hpp>
#include <tapegrad/ops/joining.hpp>

#include "core/checks.hpp"
#include "core/fail.hpp"
#include "import/complex_math.hpp"
#include "import/tensorflow/op_table.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::slice_axis;

int axis_count(const Node& node) { return node.op.ends_with("3D") ? 3 : node.op.ends_with("2D") ? 2 : 1; }

// All of the frequencies of a real signal: those that `rfft` leaves out mirror the others.
Complex whole_spectrum(const Tensor& x, int axis) {
  const auto [real, imag] = rfft(x, {.axis = axis});
  const Index mirror = range((x.shape()[axis] - 1) / 2, 0, -1);
  return {concatenate({real, slice_axis(real, axis, mirror)}, axis),
          concatenate({imag, -slice_axis(imag, axis, mirror)}, axis)};
}

// The transform, or its inverse, over the axes from `first` up to but not including `last`.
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

// The shape of the real signals: that of `x`, with the node's `fft_length` at its end.
Shape signal_shape(const Tensor& x, Inputs in, int axes) {
  detail::check_rank_at_least("fft", x, axes);
  const Shape lengths = in.shape(1);
  if (std::cmp_not_equal(lengths.size(), axes) || std::ranges::min(lengths) < 0) {
    detail::fail<ValueError>("fft", "fft_length must be ", axes, " lengths that are not negative, but is ", lengths,
                             ".");
  }
  Shape shape = x.shape();
  for (int axis = -axes; axis < 0; ++axis) shape[axis] = lengths[axis];
  return shape;
}

Shape spectrum_shape(Shape signal) {
  if (signal[-1] > 0) signal[-1] = signal[-1] / 2 + 1;
  return signal;
}

Tensor cropped(Tensor x, const Shape& shape) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] < shape[axis]) {
      detail::fail<ShapeError>("fft", "fft_length asks for the shape ", shape, ", which is more than ", x, " has.");
    }
    if (x.shape()[axis] > shape[axis]) x = slice_axis(x, axis, range(0, shape[axis]));
  }
  return x;
}

bool is_empty(const Shape& shape) { return std::ranges::min(shape) == 0; }

}  // namespace

Handlers fourier_handlers() {
  return {
      {"FFT FFT2D FFT3D IFFT IFFT2D IFFT3D",
       [](const Node& node) {
         return [axes = axis_count(node), inverse = node.op.starts_with('I')](Inputs in) {
           const Complex z = complex_input(in, 0);
           detail::check_rank_at_least("fft", z.real, axes);
           return transformed(z, z.real.rank() - axes, z.real.rank(), inverse).value();
         };
       }},
      {"RFFT RFFT2D RFFT3D",
       [](const Node& node) {
         return [axes = axis_count(node)](Inputs in) {
           const Tensor& x = in[0];
           const Shape shape = signal_shape(x, in, axes);
           if (x.size() == 0 || is_empty(shape))
             return complex::constant(zeros(spectrum_shape(shape), x.dtype()), 0).value();
           const auto [real, imag] = rfft(cropped(x, shape));
           return transformed({real, imag}, x.rank() - axes, x.rank() - 1, false).value();
         };
       }},
      {"IRFFT IRFFT2D IRFFT3D",
       [](const Node& node) {
         return [axes = axis_count(node)](Inputs in) {
           const Complex z = complex_input(in, 0);
           const Shape shape = signal_shape(z.real, in, axes);
           if (z.real.size() == 0 || is_empty(shape)) return zeros(shape, z.real.dtype());
           const Complex used = z.map([&](const Tensor& part) { return cropped(part, spectrum_shape(shape)); });
           const auto [real, imag] = transformed(used, z.real.rank() - axes, z.real.rank() - 1, true);
           return irfft(real, imag, {.length = shape[-1]});
         };
       }},
  };
}

}  // namespace tapegrad::importer::tensorflow

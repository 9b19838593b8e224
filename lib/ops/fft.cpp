#include <tapegrad/ops/fft.hpp>

#include <algorithm>
#include <cmath>

#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/rearranging.hpp>

#include "core/floating_exceptions.hpp"
#include "launch/copy.hpp"
#include "launch/linalg/fourier.hpp"
#include "ops/complex/parts.hpp"
#include "ops/op.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using detail::Parts;
using kernel::FourierScale;
using kernel::frequency_count;

// What the primitives share. Each works along one axis, and its transpose is another of them with the same scale.
template <class Op>
struct AlongAxis : builtin::Linear<Op> {
  static constexpr auto linearity = detail::Linearity::sums;
  int axis;

  auto settings() const { return axis; }

  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int of_input) const {
    return detail::axis_unless(axis, of_input);
  }
  void batched(const BatchedCall& call) const {
    Op op = static_cast<const Op&>(*this);
    ++op.axis;
    detail::run_on_batch(call, &op);
  }
  bool operator==(const AlongAxis&) const = default;
};

Parts completed(std::span<Tensor> cotangents) {
  const Tensor& given = cotangents[cotangents[0].defined() ? 0 : 1];
  return Parts{cotangents[0], cotangents[1]}.map(
      [&](const Tensor& part) { return part.defined() ? part : zeros_like(given); });
}

void deliver_wanted(const OpCall& call, std::array<Tensor, 2> parts, std::span<Tensor> gradients) {
  if (call.wants(0)) gradients[0] = std::move(parts[0]);
  if (call.wants(1)) gradients[1] = std::move(parts[1]);
}

template <bool Inverse>
struct Fft : AlongAxis<Fft<Inverse>> {
  static constexpr std::string_view name = Inverse ? "ifft" : "fft";
  double scale;

  std::array<Tensor, 2> compute(const Tensor& real, const Tensor& imag) const {
    return kernel::fft(name, real, imag, this->axis, Inverse, scale);
  }
  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    const Parts given = completed(cotangents);
    deliver_wanted(call, run_op(Fft<!Inverse>{{{}, this->axis}, scale}, given.real, given.imag), gradients);
  }
  bool operator==(const Fft&) const = default;
};

struct Irfft : AlongAxis<Irfft> {
  static constexpr std::string_view name = "irfft";
  std::int64_t length;
  FourierScale scale;

  Tensor compute(const Tensor& real, const Tensor& imag) const {
    return kernel::irfft(name, real, imag, axis, length, scale);
  }
  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const;
  bool operator==(const Irfft&) const = default;
};

struct Rfft : AlongAxis<Rfft> {
  static constexpr std::string_view name = "rfft";
  FourierScale scale;

  std::array<Tensor, 2> compute(const Tensor& x) const { return kernel::rfft(name, x, axis, scale); }
  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    const Parts given = completed(cotangents);
    gradients[0] = run_op(Irfft{{{}, axis}, call.input_shape()[axis], scale}, given.real, given.imag);
  }
  bool operator==(const Rfft&) const = default;
};

void Irfft::gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
  deliver_wanted(call, run_op(Rfft{{{}, axis}, scale}, cotangents[0]), gradients);
}

// One axis of a transform.
struct Extent {
  int axis;
  std::int64_t length;
  FftNorm norm;

  double scale(bool inverse) const {
    if (norm == FftNorm::ortho) return std::sqrt(1 / static_cast<double>(length));
    return inverse == (norm == FftNorm::backward) ? 1 / static_cast<double>(length) : 1;
  }
};

void check_length(std::string_view op, std::int64_t length) {
  if (length < 1 || length > kernel::longest_signal) {
    fail<ValueError>(op, "the length must be from 1 to ", kernel::longest_signal, ", not ", length, ".");
  }
}

// `is_halved` says that `x` holds the frequencies of a real signal along this axis.
Extent checked_extent(std::string_view op, const Tensor& x, const FftOptions& options, bool is_halved = false) {
  const int axis = detail::checked_axis(op, x, options.axis);
  const std::int64_t implied = is_halved ? 2 * (x.shape()[axis] - 1) : x.shape()[axis];
  if (!options.length && implied < 1) {
    fail<ShapeError>(op, "axis ", options.axis.value(), " of ", x, " is too short to give a signal. Pass a length.");
  }
  check_length(op, options.length.value_or(implied));
  return {axis, options.length.value_or(implied), options.norm};
}

std::vector<Extent> checked_extents(std::string_view op, const Tensor& x, const FftnOptions& options,
                                    bool last_is_halved = false) {
  Axes axes = options.axes;
  if (axes.is_all()) {
    const int count = options.lengths ? std::min(detail::rank_of(*options.lengths), x.rank()) : x.rank();
    axes = Axes();
    for (int axis = x.rank() - count; axis < x.rank(); ++axis) axes.push_back(axis);
  }
  detail::checked_axes(op, x, axes);
  if (options.lengths && options.lengths->size() != axes.size()) {
    fail<ShapeError>(op, "needs one length for each axis, but got ", *options.lengths, " for ", axes.size(),
                     " of the axes of ", x, ".");
  }
  std::vector<Extent> extents;
  for (const std::int64_t axis : axes) {
    FftOptions one{.axis = axis, .norm = options.norm};
    if (options.lengths) one.length = (*options.lengths)[extents.size()];
    extents.push_back(checked_extent(op, x, one, last_is_halved && extents.size() + 1 == axes.size()));
  }
  return extents;
}

// Removes the axis along which the signal is real.
Extent take_last(std::string_view op, const Tensor& x, std::vector<Extent>& extents) {
  if (extents.empty()) fail<ShapeError>(op, "needs at least one axis of ", x, " to transform, but got none.");
  const Extent last = extents.back();
  extents.pop_back();
  return last;
}

void check_signal(std::string_view op, const Tensor& x) {
  detail::check_defined(op, x);
  if (!detail::has_derivatives(x.dtype())) {
    fail<DTypeError>(op, "needs a complex or a floating tensor, not ", x, ". Use cast(x, float32).");
  }
}

void check_real_signal(std::string_view op, const Tensor& x) {
  detail::check_defined(op, x);
  if (is_complex(x.dtype())) fail<DTypeError>(op, "needs a real signal, not ", x, ". Use ", op.substr(1), ".");
  detail::check_floating(op, x);
}

// `x` cut or padded to `length` along `axis`.
Tensor resized(const Tensor& x, int axis, std::int64_t length) {
  const std::int64_t missing = length - x.shape()[axis];
  if (missing == 0) return x;
  if (missing < 0) return detail::slice_axis(x, axis, range(0, length));
  std::vector<PadWidth> widths(x.shape().size());
  widths[static_cast<std::size_t>(axis)].after = missing;
  return pad(x, widths);
}

template <bool Inverse>
Parts transformed(Parts z, const std::vector<Extent>& extents) {
  for (const Extent& extent : extents) {
    z = z.map([&](const Tensor& part) { return resized(part, extent.axis, extent.length); });
    auto [real, imag] = run_op(Fft<Inverse>{{{}, extent.axis}, extent.scale(Inverse)}, z.real, z.imag);
    z = {std::move(real), std::move(imag)};
  }
  return z;
}

Parts from_real(const Tensor& x, const Extent& extent) {
  const Rfft op{{{}, extent.axis}, FourierScale{extent.scale(false)}};
  auto [real, imag] = run_op(op, resized(x, extent.axis, extent.length));
  return {std::move(real), std::move(imag)};
}

Tensor to_real(const Parts& z, const Extent& extent) {
  const Parts kept =
      z.map([&](const Tensor& part) { return resized(part, extent.axis, frequency_count(extent.length)); });
  const FourierScale scale{2 * extent.scale(true), extent.scale(true)};
  return run_op(Irfft{{{}, extent.axis}, extent.length, scale}, kept.real, kept.imag);
}

template <bool Inverse>
Tensor along_one(const Tensor& x, const FftOptions& options) {
  check_signal(Fft<Inverse>::name, x);
  const Extent extent = checked_extent(Fft<Inverse>::name, x, options);
  return detail::joined(transformed<Inverse>(detail::parts_of(x), {extent}));
}

template <bool Inverse>
Tensor along_several(std::string_view op, const Tensor& x, const FftnOptions& options) {
  check_signal(op, x);
  const std::vector<Extent> extents = checked_extents(op, x, options);
  return detail::joined(transformed<Inverse>(detail::parts_of(x), extents));
}

Tensor frequencies(std::string_view op, std::int64_t length, double spacing, DType dtype, bool is_halved) {
  const detail::MaskedExceptions masked;
  check_length(op, length);
  if (spacing == 0 || !std::isfinite(spacing)) {
    fail<ValueError>(op, "the spacing must be finite and not 0, but is ", spacing, ".");
  }
  if (!is_floating(dtype)) fail<DTypeError>(op, "makes float32 or float64, not ", dtype, ".");
  const Tensor wide = detail::allocate_on_host(op, {is_halved ? frequency_count(length) : length}, float64);
  for (std::int64_t k = 0; k < wide.size(); ++k) {
    const std::int64_t cycles = is_halved || 2 * k < length ? k : k - length;
    detail::data_of<double>(wide)[k] = static_cast<double>(cycles) / static_cast<double>(length) / spacing;
  }
  return kernel::on_device(op, kernel::contiguous(op, wide, dtype), default_device());
}

Tensor rolled_by_halves(std::string_view op, const Tensor& x, const Axes& axes, int direction) {
  detail::check_defined(op, x);
  const Axes listed = detail::checked_axes(op, x, axes).list();
  std::vector<std::int64_t> shifts;
  for (const std::int64_t axis : listed) shifts.push_back(direction * (x.shape()[axis] / 2));
  return roll(x, shifts, listed);
}

}  // namespace

Tensor fft(const Tensor& x, const FftOptions& options) { return along_one<false>(x, options); }
Tensor ifft(const Tensor& x, const FftOptions& options) { return along_one<true>(x, options); }
Tensor fftn(const Tensor& x, const FftnOptions& options) { return along_several<false>("fftn", x, options); }
Tensor ifftn(const Tensor& x, const FftnOptions& options) { return along_several<true>("ifftn", x, options); }

Tensor rfftn(const Tensor& x, const FftnOptions& options) {
  check_real_signal("rfftn", x);
  std::vector<Extent> extents = checked_extents("rfftn", x, options);
  const Extent last = take_last("rfftn", x, extents);
  return detail::joined(transformed<false>(from_real(x, last), extents));
}

Tensor irfftn(const Tensor& x, const FftnOptions& options) {
  check_signal("irfftn", x);
  std::vector<Extent> extents = checked_extents("irfftn", x, options, /*last_is_halved=*/true);
  const Extent last = take_last("irfftn", x, extents);
  return to_real(transformed<true>(detail::parts_of(x), extents), last);
}

Spectrum rfft(const Tensor& x, const FftOptions& options) {
  check_real_signal("rfft", x);
  auto [real, imag] = from_real(x, checked_extent("rfft", x, options));
  return {std::move(real), std::move(imag)};
}

Tensor irfft(const Tensor& real, const Tensor& imag, const FftOptions& options) {
  detail::check_same_dtype("irfft", real, imag);
  detail::check_floating("irfft", real);
  detail::check_same_device("irfft", real, imag);
  if (real.shape() != imag.shape()) {
    fail<ShapeError>("irfft", "the real and imaginary parts must have one shape, but are ", real, " and ", imag, ".");
  }
  return to_real({real, imag}, checked_extent("irfft", real, options, /*is_halved=*/true));
}

Tensor fftfreq(std::int64_t length, double spacing, DType dtype) {
  return frequencies("fftfreq", length, spacing, dtype, /*is_halved=*/false);
}

Tensor rfftfreq(std::int64_t length, double spacing, DType dtype) {
  return frequencies("rfftfreq", length, spacing, dtype, /*is_halved=*/true);
}

Tensor fftshift(const Tensor& x, const Axes& axes) { return rolled_by_halves("fftshift", x, axes, 1); }
Tensor ifftshift(const Tensor& x, const Axes& axes) { return rolled_by_halves("ifftshift", x, axes, -1); }

detail::OpList detail::fft_ops() { return list_ops<Fft<false>, Fft<true>, Rfft, Irfft>(); }

}  // namespace tapegrad

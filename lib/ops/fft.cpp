#include <tapegrad/ops/fft.hpp>

#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/rearranging.hpp>

#include "launch/copy.hpp"
#include "launch/linalg/fourier.hpp"
#include "launch/linalg/host_matrices.hpp"
#include "ops/op.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using kernel::frequency_count;

Shape with_last_length(const Tensor& x, std::int64_t length) {
  return detail::with_length(x.shape(), x.rank() - 1, length);
}

// What the inverse transform weighs each frequency by: most of them stand for their mirror image too.
Tensor inverse_weights(std::string_view op, std::int64_t length, const Tensor& like) {
  const kernel::HostMatrices weights(op, Shape{frequency_count(length)}, 1);
  for (std::int64_t k = 0; k < frequency_count(length); ++k) {
    weights[0](0, k) = (k == 0 || 2 * k == length ? 1 : 2) / static_cast<double>(length);
  }
  return weights.result(like);
}

// Both primitives work along the last axis. Up to those weights, each is the other's transpose.
struct Rfft : builtin::Linear<Rfft> {
  static constexpr std::string_view name = "rfft";
  static constexpr auto linearity = detail::Linearity::sums;

  static std::array<Tensor, 2> compute(const Tensor& x) { return kernel::rfft(name, x); }

  static void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
    const std::int64_t length = call.input_shape()[-1];
    const Tensor& given = cotangents[cotangents[0].defined() ? 0 : 1];
    const Tensor weights = inverse_weights(name, length, given);
    const auto unweighted = [&](const Tensor& part) { return part.defined() ? part / weights : zeros_like(given); };
    gradients[0] = irfft(unweighted(cotangents[0]), unweighted(cotangents[1]), {.length = length});
  }
  static constexpr auto output_axis = detail::leading_axis<1>;
  static constexpr auto batched = detail::batch_leading;
};

struct Irfft : builtin::Linear<Irfft> {
  static constexpr std::string_view name = "irfft";
  static constexpr auto linearity = detail::Linearity::sums;
  std::int64_t length;

  Tensor compute(const Tensor& real, const Tensor& imag) const { return kernel::irfft(name, real, imag, length); }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    const Spectrum spectrum = rfft(cotangents[0]);
    const Tensor weights = inverse_weights(name, length, cotangents[0]);
    if (call.wants(0)) gradients[0] = spectrum.real * weights;
    if (call.wants(1)) gradients[1] = spectrum.imag * weights;
  }
  static constexpr auto output_axis = detail::leading_axis<1>;
  static constexpr auto batched = detail::batch_leading;
};

Tensor swapped_with_last(const Tensor& x, int axis) { return axis == x.rank() - 1 ? x : swapaxes(x, axis, -1); }

// `x` with `axis` last, and cut or padded to `length`.
Tensor as_rows(std::string_view op, const Tensor& x, int axis, std::int64_t length) {
  Tensor rows = swapped_with_last(x, axis);
  const std::int64_t missing = length - rows.shape()[-1];
  if (missing == 0) return rows;
  if (missing < 0) return detail::slice_axis(rows, x.rank() - 1, range(0, length));
  return concatenate({rows, kernel::repeated(op, with_last_length(rows, missing), 0, x.dtype(), x.device())}, -1);
}

std::int64_t checked_length(std::string_view op, const Tensor& x, const FftOptions& options, std::int64_t implied) {
  if (!options.length && implied < 1) {
    fail<ShapeError>(op, "axis ", options.axis.value(), " of ", x, " is too short to give a signal. Pass a length.");
  }
  const std::int64_t length = options.length.value_or(implied);
  if (length < 1 || length > kernel::longest_signal) {
    fail<ValueError>(op, "the length must be from 1 to ", kernel::longest_signal, ", not ", length, ".");
  }
  return length;
}

}  // namespace

Spectrum rfft(const Tensor& x, const FftOptions& options) {
  detail::check_floating("rfft", x);
  const int axis = detail::checked_axis("rfft", x, options.axis);
  const std::int64_t length = checked_length("rfft", x, options, x.shape()[axis]);
  const auto [real, imag] = run_op(Rfft{}, as_rows("rfft", x, axis, length));
  return {swapped_with_last(real, axis), swapped_with_last(imag, axis)};
}

Tensor irfft(const Tensor& real, const Tensor& imag, const FftOptions& options) {
  detail::check_same_dtype("irfft", real, imag);
  detail::check_floating("irfft", real);
  if (real.shape() != imag.shape()) {
    fail<ShapeError>("irfft", "the real and imaginary parts must have one shape, but are ", real, " and ", imag, ".");
  }
  const int axis = detail::checked_axis("irfft", real, options.axis);
  const std::int64_t length = checked_length("irfft", real, options, 2 * (real.shape()[axis] - 1));
  const auto rows = [&](const Tensor& part) { return as_rows("irfft", part, axis, frequency_count(length)); };
  return swapped_with_last(run_op(Irfft{{}, length}, rows(real), rows(imag)), axis);
}

detail::OpList detail::fft_ops() { return list_ops<Rfft, Irfft>(); }

}  // namespace tapegrad

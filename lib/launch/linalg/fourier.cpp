#include "launch/linalg/fourier.hpp"

#include "core/shapes.hpp"
#include "launch/linalg/host_matrices.hpp"

namespace tapegrad::kernel {

std::array<Tensor, 2> rfft(std::string_view op, const Tensor& x) {
  const Shape shape = detail::with_length(x.shape(), x.rank() - 1, frequency_count(x.shape()[-1]));
  const HostMatrices signals(op, x, 1);
  const HostMatrices real(op, shape, 1);
  const HostMatrices imag(op, shape, 1);
  signals.with_working_memory([&] { host::transform_rows(signals.stacked(), real.stacked(), imag.stacked()); });
  return {real.result(x), imag.result(x)};
}

Tensor irfft(std::string_view op, const Tensor& real, const Tensor& imag, std::int64_t length) {
  const HostMatrices real_rows(op, real, 1);
  const HostMatrices imag_rows(op, imag, 1);
  const HostMatrices signals(op, detail::with_length(real.shape(), real.rank() - 1, length), 1);
  signals.with_working_memory([&] { host::restore_rows(real_rows.stacked(), imag_rows.stacked(), signals.stacked()); });
  return signals.result(real);
}

}  // namespace tapegrad::kernel

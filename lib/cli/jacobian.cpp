#include "cli/jacobian.hpp"

#include <cstdint>

namespace tapegrad::cli {

Tensor jacobian_by_rows(GradientTape& tape, const Tensor& y, const Tensor& x, Console& console) {
  bool rows_mix = false;
  const auto show_progress = [&](std::int64_t row) {
    console.progress().update(row, static_cast<double>(row) / static_cast<double>(y.shape()[0]));
  };
  Tensor jacobian = detail::row_jacobian(
      tape, y, x, {.on_mixing = [&](std::size_t /*source*/) { rows_mix = true; }, .on_row = show_progress});
  if (rows_mix) {
    console.note(
        "rows depend on one another. A Jacobian or a Hessian holds only the derivatives of each row by itself.");
  }
  return jacobian;
}

}  // namespace tapegrad::cli

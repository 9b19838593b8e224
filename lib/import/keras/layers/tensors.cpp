#include "import/keras/layers/tensors.hpp"

#include <algorithm>
#include <array>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"

namespace tapegrad::importer::keras {

using detail::fail;

Tensor floating_input(const Call& call) {
  const Tensor& x = call.input();
  return x.dtype() == call.dtype() ? x : cast(x, call.dtype());
}

const Tensor& with_rank(const Tensor& x, int rank) {
  if (x.rank() != rank) throw ShapeError(detail::message("it takes a tensor of ", rank, " axes, not ", x, "."));
  return x;
}

Tensor reshape_rows(const Tensor& x, Integers lengths) {
  detail::check_rank_at_least("reshape", x, 1);
  const std::int64_t row = detail::size_between(x.shape(), 1, x.rank());
  const Shape asked(lengths);
  const auto free = std::ranges::find(lengths, -1);
  if (free != lengths.end()) {
    *free = 1;
    *free = row / std::max<std::int64_t>(detail::checked_size("reshape", lengths), 1);
  }
  if (detail::checked_size("reshape", lengths) != row) {
    fail<ShapeError>("reshape", "a row of ", x, " cannot take the shape ", asked, ".");
  }
  return reshape(x, detail::with_axis(lengths, 0, row == 0 ? x.shape()[0] : -1));
}

Tensor with_trailing_axes(Tensor x, int rank) {
  while (x.rank() < rank) x = expand_dims(x, -1);
  return x;
}

Tensor slice_along(const Tensor& x, Axis axis, std::int64_t start, std::int64_t stop) {
  std::vector<SliceIndex> indices(detail::checked_axis("slice", x, axis), all());
  indices.push_back(range(start, stop));
  return slice(x, indices);
}

void promote(std::vector<Tensor>& operands) {
  constexpr std::array widening{boolean, uint8, int32, int64, float32, float64, complex64, complex128};
  const auto* widest = widening.begin();
  for (const Tensor& x : operands) widest = std::max(widest, std::ranges::find(widening, x.dtype()));
  for (Tensor& x : operands) {
    if (x.dtype() != *widest) x = cast(x, *widest);
  }
}

Tensor unit_vectors(const Tensor& x, const Axes& axes, double floor) {
  return x * rsqrt(maximum(sum(square(x), axes, keepdims), floor * floor));
}

}  // namespace tapegrad::importer::keras

#include "import/math/rearranging.hpp"

#include <algorithm>
#include <vector>

#include <tapegrad/ops/indexing.hpp>

#include "ops/op.hpp"
#include "ops/value_checks.hpp"

namespace tapegrad::importer {

using detail::fail;

Tensor reshaped(Tensor x, Shape shape) {
  if (x.size() == 0 && std::ranges::count(shape, 0) > 0 && std::ranges::count(shape, -1) == 1) {
    const auto product = [](const Shape& lengths) {
      Shape positive;
      for (const std::int64_t length : lengths) positive.push_back(std::max<std::int64_t>(length, 1));
      return detail::checked_size("Reshape", positive);
    };
    shape[std::ranges::find(shape, -1) - shape.begin()] = product(x.shape()) / product(shape);
  }
  return detail::with_shape(std::move(x), shape);
}

Tensor along(const Tensor& vector, const Tensor& x, int axis) {
  return reshape(vector, detail::with_length(std::vector<std::int64_t>(x.shape().size(), 1), axis, x.shape()[axis]));
}

std::int64_t inner_length(std::int64_t length, PadWidth width) {
  if (width.before > length || width.after > length - width.before) {
    fail<ShapeError>("Pad", "cannot take ", width.before, " and ", width.after, " from a length of ", length, ".");
  }
  return length - width.before - width.after;
}

Tensor reversed_sequences(const Tensor& x, const Tensor& lengths, Axis batch_axis, Axis time_axis) {
  constexpr std::string_view op = "ReverseSequence";
  detail::checked_axes(op, x, {batch_axis.value(), time_axis.value()});
  const int time = detail::checked_axis(op, x, time_axis);
  const Tensor ends = along(cast(lengths, int64), x, detail::checked_axis(op, x, batch_axis));
  if (detail::is_violated(less(ends, 0) || greater(ends, x.shape()[time]))) {
    fail<ValueError>(op, "the lengths must be from 0 to ", x.shape()[time], ".");
  }
  const Tensor steps = along(arange(x.shape()[time], int64), x, time);
  return take_along_axis(x, where(steps < ends, ends - 1 - steps, steps), time);
}

std::int64_t blocks_in(const Tensor& x, int axis, std::int64_t block) {
  if (block < 1 || x.shape()[axis] % block != 0) {
    fail<ShapeError>("blocks", "axis ", axis, " of ", x, " does not divide into blocks of ", block, ".");
  }
  return x.shape()[axis] / block;
}

Tensor space_to_depth(const Tensor& x, std::int64_t block) {
  const Shape& shape = x.shape();
  const std::int64_t rows = blocks_in(x, 1, block);
  const std::int64_t columns = blocks_in(x, 2, block);
  const Tensor tiles = swapaxes(reshape(x, {shape[0], rows, block, columns, block, shape[3]}), 2, 3);
  return reshape(tiles, {shape[0], rows, columns, block * block * shape[3]});
}

Tensor depth_to_space(const Tensor& x, std::int64_t block) {
  const Shape& shape = x.shape();
  const std::int64_t depth = blocks_in(x, 3, block) / block;
  const Tensor tiles = swapaxes(reshape(x, {shape[0], shape[1], shape[2], block, block, depth}), 2, 3);
  return reshape(tiles, {shape[0], shape[1] * block, shape[2] * block, depth});
}

}  // namespace tapegrad::importer

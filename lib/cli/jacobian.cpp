#include "cli/jacobian.hpp"

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/view.hpp>

namespace tapegrad::cli {
namespace {

Tensor gradient(GradientTape& tape, const Tensor& y, const Tensor& x, const Tensor& weights) {
  return tape.gradient(y, x, {.output_gradients = reshape(weights, y.shape()), .unconnected = Unconnected::zero});
}

/// Whether the gradient of the rows of `y` that are `chosen` is zero in every other row of `x`.
template <class Choice>
bool reaches_only(GradientTape& tape, const Tensor& y, const Tensor& x, Choice chosen) {
  const auto is_chosen = [&](std::size_t element, const Tensor& in) {
    return chosen(static_cast<std::int64_t>(element) / (in.size() / in.shape()[0]));
  };
  // Equal weights could cancel, as they do in a softmax.
  std::minstd_rand generator;
  std::uniform_real_distribution<double> draw(0.5, 1.5);
  std::vector<double> weights(static_cast<std::size_t>(y.size()));
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = is_chosen(i, y) ? draw(generator) : 0;

  const auto slopes = gradient(tape, y, x, tensor(weights, y.dtype())).template to_vector<double>();
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    // A row with a NaN has NaN slopes even under weights of zero, which says nothing about other rows.
    if (std::abs(slopes[i]) > 0 && !is_chosen(i, x)) return false;
  }
  return true;
}

// Any two rows differ in some bit of their numbers, so two passes for each bit try every pair in both directions.
bool is_block_diagonal(GradientTape& tape, const Tensor& y, const Tensor& x) {
  for (std::int64_t bit = 1; bit < y.shape()[0]; bit *= 2) {
    for (const std::int64_t value : {std::int64_t{0}, bit}) {
      if (!reaches_only(tape, y, x, [&](std::int64_t row) { return (row & bit) == value; })) return false;
    }
  }
  return true;
}

Tensor diagonal_blocks(GradientTape& tape, const Tensor& y, const Tensor& x, Console& console) {
  Shape shape = y.shape();
  for (int axis = 1; axis < x.rank(); ++axis) shape.push_back(x.shape()[axis]);
  const std::int64_t row_size = y.size() / y.shape()[0];
  std::vector<Tensor> slopes;
  slopes.reserve(static_cast<std::size_t>(y.size()));
  for (std::int64_t element = 0; element < y.size(); ++element) {
    console.progress().update(element / row_size, static_cast<double>(element) / static_cast<double>(y.size()));
    // Unlike a slice, what is taken does not keep the whole gradient alive.
    const Tensor unit = one_hot(tensor(element), y.size(), y.dtype());
    slopes.push_back(take(gradient(tape, y, x, unit), tensor({element / row_size}), 0));
  }
  return reshape(concatenate(slopes), shape);
}

}  // namespace

Tensor jacobian_by_rows(GradientTape& tape, const Tensor& y, const Tensor& x, Console& console) {
  if (y.size() == 0 || x.size() == 0 || is_block_diagonal(tape, y, x)) {
    return tape.batch_jacobian(y, x, {.unconnected = Unconnected::zero});
  }
  console.note("rows depend on one another. A Jacobian or a Hessian holds only the derivatives of each row by itself.");
  return diagonal_blocks(tape, y, x, console);
}

}  // namespace tapegrad::cli

// Checking a loaded model under vmap against a loop over its examples.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace tapegrad::testing {

using TensorList = std::vector<Tensor>;
using ModelFunction = std::function<TensorList(const TensorList&)>;

/// The outputs of `model`, and then the gradients of their floating ones' sum of squares by the floating inputs.
inline ModelFunction with_gradients(const ModelFunction& model) {
  return [model](const TensorList& inputs) {
    TensorList sources = inputs;
    std::erase_if(sources, [](const Tensor& x) { return !is_floating(x.dtype()); });
    GradientTape tape({.watch_accessed_variables = false});
    tape.watch(sources);
    TensorList results = model(inputs);
    Tensor total = tensor(0.0);
    for (const Tensor& y : results) {
      if (is_floating(y.dtype())) total = total + cast(sum(square(y)), float64);
    }
    for (Tensor& gradient : tape.gradient(total, sources, {.unconnected = Unconnected::zero})) {
      results.push_back(std::move(gradient));
    }
    return results;
  };
}

/// Calls `compare(batched, looped)` for each result on two examples: first with only the floating inputs batched, and
/// then with all. The second example's floats are a little smaller, unless the model refuses those or changes shape.
inline void check_batched(const ModelFunction& model, const TensorList& first, const auto& compare) {
  const TensorList expected = model(first);
  const auto has_room = [](const Tensor& x) { return x.rank() < max_rank; };
  if (!std::ranges::all_of(first, has_room) || !std::ranges::all_of(expected, has_room)) return;

  TensorList second = first, other;
  for (Tensor& x : second) x = is_floating(x.dtype()) ? x * 0.875 : x;
  try {
    other = model(second);
  } catch (const Error&) {
    other.clear();
  }
  const auto same_shape = [](const Tensor& a, const Tensor& b) { return a.shape() == b.shape(); };
  if (!std::ranges::equal(other, expected, same_shape)) second = first, other = expected;

  for (const bool integers_too : {false, true}) {
    TensorList batch = first;
    VmapOptions options{.in_axes = std::vector<std::optional<Axis>>(first.size())};
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (!integers_too && !is_floating(first[i].dtype())) continue;
      batch[i] = stack({first[i], second[i]});
      options.in_axes[i] = 0;
    }
    if (std::ranges::none_of(options.in_axes, &std::optional<Axis>::has_value)) continue;
    const TensorList results = vmap(model, options)(batch);
    for (std::size_t i = 0; i < expected.size(); ++i) compare(results.at(i), stack({expected[i], other[i]}));
  }
}

}  // namespace tapegrad::testing

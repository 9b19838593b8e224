#include "import/row_probe.hpp"

#include <algorithm>
#include <limits>

#include <tapegrad/autodiff/gradient_tape.hpp>
#include <tapegrad/core/error.hpp>
#include <tapegrad/dispatch/recording.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/trigonometry.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/shapes.hpp"

namespace tapegrad::importer {
namespace {

using Tensors = std::vector<Tensor>;

// The trial rows are called together, and then in two batches.
constexpr std::int64_t trial_rows = 5;
constexpr std::int64_t first_batch = 2;

// Unlike values in (0, 0.2) that repeat nowhere, and take nothing from the program's random numbers.
Tensor pattern_like(const Tensor& x) {
  return cast(reshape(0.1 + 0.099 * sin(square(arange(x.size(), float64)) * 0.7), x.shape()), x.dtype());
}

Tensor trial_input(const Tensor& sample) {
  std::vector<std::int64_t> rows;
  rows.reserve(trial_rows);
  for (std::int64_t row = 0; row < trial_rows; ++row) rows.push_back(row % sample.shape()[0]);
  const Tensor x = take(sample, tensor(rows), 0);
  return is_floating(x.dtype()) ? where(isfinite(x), x, 0) * (1 + pattern_like(x)) + pattern_like(x) : x;
}

struct Trial {
  Tensors results;  // the outputs, and then gradients by the floating inputs
  RowProbe probe;
};

Trial run_trial(const Program& program, const Tensors& inputs, std::int64_t begin, std::int64_t end, Context context) {
  Trial trial;
  context.probe = &trial.probe;
  GradientTape tape({.watch_accessed_variables = false});
  std::vector<Value> arguments;
  Tensors sources;
  for (const Tensor& input : inputs) {
    arguments.emplace_back(slice(input, range(begin, end))).origin = Origin::rows;
    if (is_floating(input.dtype())) sources.push_back(arguments.back().tensor);
  }
  tape.watch(sources);

  Results outputs = execute(program, std::span<const Value>(arguments), context);
  Tensor total = zeros({}, float64);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& y = outputs[i].tensor;
    if (y.rank() == 0 || y.shape()[0] != end - begin) throw ShapeError("an output has no batch axis.");
    trial.results.push_back(y);
    if (is_floating(y.dtype())) total = total + cast(sum(y * pattern_like(slice(y, 0))), float64);
  }
  // Saved gradients may mix rows that the values do not. A model without derivatives can still be run in batches.
  try {
    for (const Tensor& gradient : tape.gradient(total, sources, {.unconnected = Unconnected::zero})) {
      trial.results.push_back(gradient);
    }
  } catch (const GradientError&) {
    return trial;
  }
  return trial;
}

// Kernels may round differently at another batch size.
bool agree(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) return false;
  if (!is_floating(a.dtype()) || a.size() == 0) return all(equal(a, b)).item<bool>();
  const double largest = max(where(isfinite(a), abs(a), 0)).item<double>();
  const Tensor close = less_equal(abs(a - b), largest * (a.dtype() == float32 ? 1e-4 : 1e-10));
  return all(logical_or(logical_or(close, equal(a, b)), logical_and(isnan(a), isnan(b)))).item<bool>();
}

// A NaN spreads along paths that carry nothing at ordinary values, such as one through a saturated activation.
bool keeps_nan_in_its_row(const Program& program, Tensors inputs, const Trial& clean, const Context& context) {
  const Tensor others = tensor({0, 1, 3, 4});
  for (Tensor& x : inputs) {
    if (!is_floating(x.dtype())) continue;
    const Tensor poison = full_like(slice(x, range(2, 3)), std::numeric_limits<double>::quiet_NaN());
    x = concatenate({slice(x, range(0, 2)), poison, slice(x, range(3, {}))});
  }
  try {
    const auto agree_elsewhere = [&](const Tensor& a, const Tensor& b) {
      return agree(take(a, others, 0), take(b, others, 0));
    };
    return std::ranges::equal(clean.results, run_trial(program, inputs, 0, trial_rows, context).results,
                              agree_elsewhere);
  } catch (const Error&) {
    return true;  // the model refuses NaN, which says nothing about its rows
  }
}

}  // namespace

Results RowProbe::run(const Step& step, const Inputs& inputs) {
  Origin origin = Origin::fixed;
  std::vector<std::int64_t> counts;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = inputs.value(i);
    origin = std::max(origin, input.origin);
    if (input.origin == Origin::row_count && input.tensor.defined() && is_integer(input.tensor.dtype()) &&
        input.tensor.size() <= max_rank) {
      std::ranges::copy(inputs.integers(i), std::back_inserter(counts));
    }
  }
  if (step.behaviour.shape_only) origin = std::min(origin, Origin::row_count);

  Results results = step.kernel(inputs);
  for (std::size_t i = 0; i < results.size() && i < step.outputs.size(); ++i) {
    results[i].origin = origin;
    const Tensor& y = results[i].tensor;
    if (step.outputs[i] == no_slot || origin == Origin::fixed || !y.defined()) continue;
    const bool is_index = origin == Origin::row_count && is_integer(y.dtype());
    const bool varies = is_index && y.size() > 1 && less(min(y), max(y)).item<bool>();
    sightings_.push_back({&step, y.size(), origin, is_index, varies, counts});
  }
  return results;
}

bool RowProbe::scales_like(const RowProbe& other, std::int64_t rows, std::int64_t other_rows) const {
  return std::ranges::equal(sightings_, other.sightings_, [&](const Sighting& a, const Sighting& b) {
    // Indices that grow with the rows number them, and a result may depend on that from any row on.
    if (a.is_index) return a.step == b.step && (a.size == b.size || !(a.varies || b.varies));
    const bool scales = a.size * other_rows == b.size * rows;
    return a.step == b.step && (scales || (a.origin == Origin::row_count && a.counts == b.counts));
  });
}

bool has_independent_rows(const Program& program, const Tensors& sample, const Context& context) try {
  const NoRecording unrecorded;
  Tensors inputs;
  for (const Tensor& x : sample) inputs.push_back(trial_input(x));
  const Trial whole = run_trial(program, inputs, 0, trial_rows, context);
  const Trial first = run_trial(program, inputs, 0, first_batch, context);
  const Trial rest = run_trial(program, inputs, first_batch, trial_rows, context);
  if (!first.probe.scales_like(rest.probe, first_batch, trial_rows - first_batch)) return false;
  if (first.results.size() != whole.results.size() || rest.results.size() != whole.results.size()) return false;
  for (std::size_t i = 0; i < whole.results.size(); ++i) {
    if (!agree(whole.results[i], concatenate({first.results[i], rest.results[i]}))) return false;
  }
  return keeps_nan_in_its_row(program, inputs, whole, context);
} catch (const Error&) {
  return false;
}

}  // namespace tapegrad::importer

#include "debug/slope_comparison.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include <tapegrad/autodiff/forward_accumulator.hpp>
#include <tapegrad/autodiff/gradient_tape.hpp>

#include "debug/place.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

// The elements of a tensor, or of several one after another.
using Values = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
// The relative error in a function's result that is attributed to rounding.
constexpr double rounding = 16 * std::numeric_limits<double>::epsilon();
// The largest side of a block of the Jacobian that is compared entry by entry.
constexpr std::size_t most_candidates = 64;

std::size_t count_of(const Tensor& x) { return static_cast<std::size_t>(x.size()); }

Values values_of(const Tensors& tensors) {
  Values all;
  for (const Tensor& x : tensors) {
    const Values values = x.to_vector<double>();
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

Tensor shaped_like(const Tensor& x, std::span<const double> values) {
  const DeviceScope scope(x.device());
  return tensor(values.first(count_of(x)), x.shape());
}

// Uses the engine's bits directly, because the standard distributions differ from one C++ library to another.
Values random_values(std::size_t count, std::mt19937_64& random) {
  Values values(count);
  for (double& value : values) {
    const std::uint64_t bits = random();
    value = (0.5 + std::ldexp(static_cast<double>(bits >> 11U), -53)) * ((bits & 1U) == 0 ? 1 : -1);
  }
  return values;
}

struct Range {
  std::size_t first;
  std::size_t last;
};

Values only(Range range, const Values& values) {
  Values kept(values.size());
  for (std::size_t i = range.first; i < range.last; ++i) kept[i] = values[i];
  return kept;
}

Values unit(std::size_t index, std::size_t count) {
  Values values(count);
  values[index] = 1;
  return values;
}

// One derivative as the rules compute it, and as central differences estimate it.
struct Slope {
  double analytic = 0;
  double numeric = 0;
  double tolerance = 0;

  double error() const { return std::isnan(analytic - numeric) ? infinity : std::abs(analytic - numeric); }
  bool wrong() const { return error() > tolerance; }
  bool worse_than(const Slope& other) const { return wrong() == other.wrong() ? error() > other.error() : wrong(); }

  std::string spelled() const {
    return message(rounded(analytic), " by the rules, but ", rounded(numeric), " by central differences");
  }
  static std::string rounded(double number) {
    if (std::isnan(number)) return "NaN";
    std::array<char, 32> digits{};
    return {digits.data(),
            std::to_chars(digits.begin(), digits.end(), number + 0.0, std::chars_format::general, 7).ptr};
  }
};

// Checks the Jacobian of all outputs with respect to one input. It compares one random projection of the Jacobian, and
// looks for a wrong entry only if that disagrees.
class Comparison {
 public:
  /// With `together`, every input is watched while the derivative is taken. Otherwise only this one is.
  Comparison(const Subject& subject, Mode mode, std::size_t input, bool together, const CheckGradientsOptions& options,
             std::mt19937_64& random)
      : subject_(subject),
        options_(options),
        mode_(mode),
        input_(input),
        watched_(together ? Range{0, subject.inputs.size()} : Range{input, input + 1}),
        point_(subject.inputs[input].to_vector<double>()),
        direction_(random_values(point_.size(), random)),
        cotangents_(random_values(values_of(subject.outputs).size(), random)) {
    for (std::size_t i = 0; i < point_.size(); ++i) {
      // A large element needs a longer step to move at all, and the step that counts is the one left after rounding.
      const double x = point_[i];
      const double step = direction_[i] * std::max(options.step, 1e-10 * std::abs(x));
      direction_[i] = std::isfinite(x) ? ((x + step) - x) / options.step : 0;
    }
    combined_ = combination(direction_, cotangents_);
  }

  const Slope& combined() const { return combined_; }

  std::string explain() const {
    const Range columns = narrow(direction_, [&](const Values& part) { return combination(part, cotangents_); });
    const Values direction = only(columns, direction_);
    const Range rows = narrow(cotangents_, [&](const Values& part) { return combination(direction, part); });
    const auto [slope, row, column] = worst_among(rows, columns);
    const std::string& input = subject_.input_names[input_];
    if (!slope.wrong()) {
      return message("A random combination of the slopes by ", input, " is ", combined_.spelled(),
                     ", though no single one was found wrong. Is each rule linear in the derivative that it is given?");
    }
    const Shape place = place_of(static_cast<std::int64_t>(column), subject_.inputs[input_].shape());
    return message("At worst, the slope of ", output_element(row), " by ", input, at_place(place), " is ",
                   slope.spelled(), ".");
  }

 private:
  struct Entry {
    Slope slope;
    std::size_t row = 0;
    std::size_t column = 0;
  };

  std::string output_element(std::size_t index) const {
    std::size_t output = 0;
    while (index >= count_of(subject_.outputs[output])) index -= count_of(subject_.outputs[output++]);
    return subject_.output_names[output] +
           at_place(place_of(static_cast<std::int64_t>(index), subject_.outputs[output].shape()));
  }

  Values outputs_at(const Values& direction, double step) const {
    Values moved = point_;
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += step * direction[i];
    Tensors inputs = subject_.inputs;
    inputs[input_] = shaped_like(inputs[input_], moved);
    const Tensors outputs = subject_.function(inputs);
    const auto refuse = [&](const auto&... trouble) {
      fail<ValueError>("check_gradients", "within a step of ", options_.step, " in ", subject_.input_names[input_],
                       ", ", trouble..., ". Check at inputs around which the function is smooth.");
    };
    const auto same_shape = [](const Tensor& a, const Tensor& b) { return a.shape() == b.shape(); };
    if (!std::ranges::equal(outputs, subject_.outputs, same_shape)) refuse("the shape of a result changes");
    Values values = values_of(outputs);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) refuse(output_element(i), " is ", Slope::rounded(values[i]));
    }
    return values;
  }

  // The central difference of each output element along `direction`, divided by `length`. The caller fills in the
  // analytic values.
  std::vector<Slope> measure(const Values& direction, double length = 1) const {
    const Values above = outputs_at(direction, options_.step);
    const Values below = outputs_at(direction, -options_.step);
    const double run = 2 * options_.step * length;
    std::vector<Slope> slopes(above.size());
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      slopes[i].numeric = (above[i] - below[i]) / run;
      slopes[i].tolerance = options_.absolute_tolerance + options_.relative_tolerance * std::abs(slopes[i].numeric) +
                            rounding * std::abs(above[i] / run);
    }
    return slopes;
  }

  Values gradient(std::span<const double> cotangents) const {
    Tensors seeds;
    for (const Tensor& output : subject_.outputs) {
      seeds.push_back(shaped_like(output, cotangents));
      cotangents = cotangents.subspan(count_of(output));
    }
    return derivative(seeds)[input_ - watched_.first].to_vector<double>();
  }

  Values tangent(const Values& direction) const {
    Tensors seeds;
    for (std::size_t i = watched_.first; i < watched_.last; ++i) {
      seeds.push_back(i == input_ ? shaped_like(subject_.inputs[i], direction) : zeros_like(subject_.inputs[i]));
    }
    return values_of(derivative(seeds));
  }

  Tensors derivative(const Tensors& seeds) const {
    return differentiate(mode_, subject_.function, subject_.inputs, seeds, watched_.first, watched_.last);
  }

  // Compares the derivatives along `direction`. Forward mode gives one for each output element, and this returns the
  // worst whose cotangent is not 0. Reverse mode gives only their sum, weighted by the cotangents.
  Slope combination(const Values& direction, const Values& cotangents) const {
    std::vector<Slope> slopes = measure(direction);
    Slope result;
    if (mode_ == Mode::forward) {
      const Values analytic = tangent(direction);
      for (std::size_t i = 0; i < slopes.size(); ++i) {
        slopes[i].analytic = analytic[i];
        if (cotangents[i] != 0 && slopes[i].worse_than(result)) result = slopes[i];
      }
      return result;
    }
    const Values analytic = gradient(cotangents);
    for (std::size_t i = 0; i < analytic.size(); ++i) {
      if (direction[i] != 0) result.analytic += analytic[i] * direction[i];
    }
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      result.numeric += cotangents[i] * slopes[i].numeric;
      result.tolerance = std::hypot(result.tolerance, cotangents[i] * slopes[i].tolerance);
    }
    return result;
  }

  // Bisects `values`, keeping the half with the larger error, until at most `most_candidates` are left.
  static Range narrow(const Values& values, const auto& slope_with) {
    Range range{0, values.size()};
    while (range.last - range.first > most_candidates) {
      const std::size_t middle = range.first + (range.last - range.first) / 2;
      const Range low{range.first, middle};
      const Range high{middle, range.last};
      range = slope_with(only(high, values)).worse_than(slope_with(only(low, values))) ? high : low;
    }
    return range;
  }

  // Compares a block of the Jacobian entry by entry.
  Entry worst_among(Range rows, Range columns) const {
    std::vector<Values> gradients;
    for (std::size_t row = rows.first; mode_ == Mode::reverse && row < rows.last; ++row) {
      const Values whole = gradient(unit(row, cotangents_.size()));
      gradients.emplace_back(whole.data() + columns.first, whole.data() + columns.last);
    }
    Entry worst;
    for (std::size_t column = columns.first; column < columns.last; ++column) {
      if (direction_[column] == 0) continue;
      const std::vector<Slope> slopes = measure(only({column, column + 1}, direction_), direction_[column]);
      const Values tangents = mode_ == Mode::forward ? tangent(unit(column, point_.size())) : Values();
      for (std::size_t row = rows.first; row < rows.last; ++row) {
        Slope slope = slopes[row];
        slope.analytic = mode_ == Mode::forward ? tangents[row] : gradients[row - rows.first][column - columns.first];
        if (slope.worse_than(worst.slope)) worst = {slope, row, column};
      }
    }
    return worst;
  }

  const Subject& subject_;
  const CheckGradientsOptions& options_;
  Mode mode_;
  std::size_t input_;
  Range watched_;
  Values point_;
  Values direction_;
  Values cotangents_;
  Slope combined_;
};

}  // namespace

Tensors differentiate(Mode mode, const CheckedFunction& function, const Tensors& inputs, const Tensors& seeds,
                      std::size_t first, std::size_t last) {
  const Tensors sources(inputs.data() + first, inputs.data() + last);
  if (mode == Mode::forward) {
    ForwardAccumulator forward(sources, seeds);
    Tensors tangents = function(inputs);
    for (Tensor& output : tangents) output = forward.jvp(output, {.unconnected = Unconnected::zero});
    return tangents;
  }
  GradientTape tape({.watch_accessed_variables = false});
  tape.watch(sources);
  const Tensors outputs = function(inputs);
  Tensor target;
  for (std::size_t i = 0; i < outputs.size(); ++i) accumulate(target, sum(outputs[i] * seeds[i]));
  return tape.gradient(target, sources, {.unconnected = Unconnected::zero});
}

Tensor random_like(const Tensor& x, std::mt19937_64& random) {
  return shaped_like(x, random_values(count_of(x), random));
}

std::string find_wrong_slope(const Subject& subject, Mode mode, const CheckGradientsOptions& options,
                             std::mt19937_64& random) {
  // When only some of its inputs are watched, a rule may take other branches and its tape keeps other values, so both
  // cases are checked.
  for (const bool together : {false, true}) {
    std::optional<Comparison> worst;
    for (std::size_t input = 0; input < subject.inputs.size(); ++input) {
      Comparison comparison(subject, mode, input, together, options, random);
      if (!worst || comparison.combined().worse_than(worst->combined())) worst.emplace(std::move(comparison));
    }
    if (!worst || !worst->combined().wrong()) continue;
    const bool only_together = together && subject.inputs.size() > 1;
    return worst->explain() + (only_together ? " It is right while the other inputs are constants." : "");
  }
  return {};
}

}  // namespace tapegrad::detail

// Checking the derivatives of an ONNX case against differences, wherever those show that it has any.
#pragma once

#include <limits>
#include <optional>

#include "import/onnx/op_table.hpp"
#include "import/onnx_values.hpp"

namespace tapegrad::testing {

enum class Slopes : std::uint8_t {
  absent,   // it has no floating source or no floating output
  rough,    // it is not differentiable by any source, even at points nearby
  checked,  // by at least one source
};

/// Checks both modes, in float64, by each floating input and weight in turn, along a random direction.
class SlopeCheck {
 public:
  SlopeCheck(const OnnxCase& example, const OnnxOutline& outline)
      : outline_(outline),
        model_(model_of(example, outline, {.use_float64 = true})),
        weights_(model_.trainable_variables()),
        names_(outline.inputs),
        point_(inputs_of(example, model_)) {
    for (Tensor& input : point_) {
      if (is_floating(input.dtype())) input = cast(input, float64);
    }
    for (const Variable& weight : weights_) {
      names_.emplace_back(weight.name());
      point_.push_back(weight.value());
    }
  }

  /// Throws at the first derivative that is wrong. If `has_ties`, only points near the case's own are tried.
  Slopes run(bool has_ties = false) const {
    if (flat_outputs(point_).size() == 0) return Slopes::absent;
    Slopes found = Slopes::absent;
    for (std::size_t source = 0; source < point_.size(); ++source) {
      if (!is_floating(point_[source].dtype()) || point_[source].size() == 0) continue;
      const Tensor& x = point_[source];
      const bool smooth = (!has_ties && check_at(source, x)) || check_at(source, x + nudge * direction_at(x));
      found = std::max(found, smooth ? Slopes::checked : Slopes::rough);
    }
    return found;
  }

 private:
  static constexpr double step = 1e-6;
  static constexpr double nudge = 1e-2;

  /// A slope from differences, and how far from it the true one may be.
  struct Estimate {
    double slope;
    double error;
  };

  static double total(const Tensor& x) { return sum(x).item<double>(); }

  Tensor random_like(const Tensor& x) const {
    return random::normal(x.shape(), {.dtype = float64, .generator = generator_});
  }

  Tensor direction_at(const Tensor& x) const { return where(isfinite(x), random_like(x) * maximum(abs(x), 1), 0); }

  std::vector<Tensor> moved(std::size_t source, const Tensor& x) const {
    std::vector<Tensor> point = point_;
    point[source] = x;
    return point;
  }

  /// The elements of every floating output, end to end.
  Tensor flat_outputs(const std::vector<Tensor>& point) const {
    const auto first_weight = point.end() - std::ssize(weights_);
    const Substitute substitute(weights_, {first_weight, point.end()});
    std::vector<Tensor> parts{zeros({0}, float64)};
    for (const Tensor& output : model_.call({point.begin(), first_weight})) {
      if (output.dtype() == float32) mismatch("an output is float32, though the model was loaded in float64");
      if (output.dtype() == float64) parts.push_back(reshape(output, {output.size()}));
    }
    return concatenate(parts);
  }

  /// Absent if the model refuses the point, as it may once a setting has moved.
  std::optional<Tensor> outputs_near(std::size_t source, const Tensor& x) const {
    try {
      return flat_outputs(moved(source, x));
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// The slope of `sum(cotangent * y)`, unless there is a kink or a jump. One pair of one-sided slopes would agree
  /// across a jump like that of `sign` at 0, so the third is over a longer step.
  std::optional<Estimate> estimate(std::size_t source, const Tensor& x, const Tensor& direction, const Tensor& y,
                                   const Tensor& cotangent) const {
    const Tensor finite = isfinite(y);
    std::vector<double> slopes;
    double scale = 0;
    for (const double distance : {-step, step, 2 * step}) {
      const std::optional<Tensor> near = outputs_near(source, x + distance * direction);
      if (!near || near->shape() != y.shape()) return std::nullopt;
      const Tensor terms = where(finite, cotangent * (*near - y), 0);
      slopes.push_back(total(terms) / distance);
      scale = total(abs(terms)) / std::abs(distance);
      if (!std::isfinite(scale)) return std::nullopt;
    }
    const double magnitude = 1 + total(where(finite, abs(cotangent * y), 0));
    const double rounding = 16 * std::numeric_limits<double>::epsilon() * magnitude / step;
    const double spread = std::ranges::max(slopes) - std::ranges::min(slopes);
    if (spread > 1e-4 * scale + rounding) return std::nullopt;
    return Estimate{(slopes[0] + slopes[1]) / 2, spread + 1e-6 * scale + rounding};
  }

  /// Whether a handler declares this value a setting, such as the scales of Resize, which need have no derivative.
  bool is_setting(const std::string& name) const {
#define TAPEGRAD_FAMILY(family) importer::onnx::family##_handlers(),
    static const auto handlers = importer::table_of<importer::onnx::Handler>({TAPEGRAD_ONNX_FAMILIES(TAPEGRAD_FAMILY)});
#undef TAPEGRAD_FAMILY
    return std::ranges::any_of(outline_.uses, [&](const OnnxOutline::Use& use) {
      const auto found = handlers.find(use.op);
      return use.value == name && found != handlers.end() && use.position < 32 &&
             (found->second.traits.settings >> use.position & 1U) != 0;
    });
  }

  /// Whether it is differentiable by `source` where that is `x`.
  bool check_at(std::size_t source, const Tensor& x) const {
    const std::optional<Tensor> y = outputs_near(source, x);
    if (!y) return false;
    const Tensor direction = direction_at(x);
    const Tensor cotangent = where(isfinite(*y), random_like(*y), 0);
    const std::optional<Estimate> expected = estimate(source, x, direction, *y, cotangent);
    if (!expected) return false;

    const double reverse = [&] {
      GradientTape tape({.watch_accessed_variables = false});
      tape.watch(x);
      const Tensor gradient = tape.gradient(flat_outputs(moved(source, x)), x,
                                            {.output_gradients = cotangent, .unconnected = Unconnected::zero});
      return total(where(isfinite(x), gradient * direction, 0));
    }();
    if (reverse == 0 && is_setting(names_[source])) return false;
    const double forward = [&] {
      const ForwardAccumulator accumulator(x, direction);
      const Tensor tangent = accumulator.jvp(flat_outputs(moved(source, x)), {.unconnected = Unconnected::zero});
      return total(where(isfinite(*y), tangent * cotangent, 0));
    }();
    for (const auto& [mode, slope] : {std::pair{"reverse", reverse}, std::pair{"forward", forward}}) {
      if (std::abs(slope - expected->slope) <= expected->error) continue;
      mismatch("the slope by \"", names_[source], "\" is ", slope, " in ", mode, " mode, not ", expected->slope);
    }
    return true;
  }

  const OnnxOutline& outline_;
  Model model_;
  std::vector<Variable> weights_;
  /// The inputs, and then the weights.
  std::vector<std::string> names_;
  std::vector<Tensor> point_;
  random::Generator generator_;
};

}  // namespace tapegrad::testing

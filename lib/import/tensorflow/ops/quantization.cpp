// The ops of quantization-aware training, which round their values but pass derivatives straight through, and weights
// that are stored quantized.
#include <algorithm>
#include <cmath>
#include <limits>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/rounding.hpp>

#include "core/checks.hpp"
#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/pull_back.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

// Exactly the constant `value`, with the derivatives of `stand_in`.
Tensor straight_through(const Tensor& value, const Tensor& stand_in) {
  return value + where(isfinite(stand_in), stand_in - stop_gradient(stand_in), 0);
}

// 2 to the power `bits`.
double count_levels(std::string_view op, std::int64_t bits, std::int64_t least, std::int64_t most) {
  if (bits < least || bits > most) {
    fail<ValueError>(op, "num_bits must be from ", least, " to ", most, ", not ", bits, ".");
  }
  return std::ldexp(1.0, static_cast<int>(bits));
}

// Rounds to evenly spaced levels, whose range is shifted so that 0 is one of them.
class FakeQuantization {
 public:
  explicit FakeQuantization(const Node& node)
      : first_(node.flag("narrow_range", false) ? 1 : 0),
        last_(count_levels(node.op, node.integer("num_bits", 8), 2, 16) - 1),
        divides_(node.op == "FakeQuantWithMinMaxVars") {}

  Tensor operator()(const Tensor& x, const Tensor& low, const Tensor& high) const {
    if (low.shape() != high.shape() || (low.rank() > 0 && low.shape() != Shape{x.shape()[-1]})) {
      fail<ShapeError>("FakeQuant", "needs one range, or one for each channel of ", x, ", not ", low, " and ", high,
                       ".");
    }
    const Tensor span = stop_gradient(high - low);
    const Tensor step = span / (last_ - first_);
    const Tensor per_unit = (last_ - first_) / span;
    const Tensor zero_level = floor(clip(first_ - stop_gradient(low) / step, first_, last_) + 0.5);
    const Tensor least = (first_ - zero_level) * step;
    const Tensor most = (last_ - zero_level) * step;

    const Tensor offset = clip(stop_gradient(x), least, most) - least;
    const Tensor level = floor((divides_ ? offset / step : offset * per_unit) - (zero_level - first_) + 0.5);
    const Tensor value = where(low == 0 && high == 0, 0, level * step);
    return straight_through(value, where(x < least, low, where(x > most, high, x)));
  }

 private:
  double first_, last_;
  bool divides_;  // TensorFlow's kernels round differently from one another
};

auto with_fixed_range(const Node& node) {
  return [quantize = FakeQuantization(node), low = node.real("min", -6), high = node.real("max", 6)](const Tensor& x) {
    return quantize(x, tensor(low, x.dtype()), tensor(high, x.dtype()));
  };
}

// Rounds to multiples of the least step whose integers cover a range.
class Requantization {
 public:
  explicit Requantization(const Node& node)
      : op_(node.op),
        bits_(node.integer("num_bits", 8)),
        axis_(node.integer("axis", -1)),
        signed_(node.flag("signed_input", true)),
        narrow_(node.flag("narrow_range", false)),
        range_given_(node.flag("range_given", node.op.ends_with("V3"))),
        half_up_(node.text("round_mode", "HALF_TO_EVEN") == "HALF_UP") {}

  Tensor operator()(Inputs in) const {
    const Tensor& x = in[0];
    if (x.size() == 0) return x;
    const Tensor value = rounded(stop_gradient(x), in);
    return straight_through(value, op_.ends_with("V4") ? where(in_range(x, in[1], in[2]), x, 0) : x);
  }

  Tensor in_range(const Tensor& x, const Tensor& low, const Tensor& high) const {
    return x >= aligned(low, x) && x <= aligned(high, x);
  }

 private:
  Tensor rounded(const Tensor& x, Inputs in) const {
    const double levels = count_levels(op_, in.size() > 3 ? in.integer(3) : bits_, 1, signed_ ? 61 : 62);
    const double first = signed_ ? (narrow_ ? 1 : 0) - levels / 2 : 0;
    const double last = (signed_ ? levels / 2 : levels) - 1;
    const Tensor low = range_given_ ? aligned(in[1], x) : min(x, other_axes(x), keepdims);
    const Tensor high = range_given_ ? aligned(in[2], x) : max(x, other_axes(x), keepdims);

    const auto fitting = [](double level, const Tensor& bound) {
      return where(level * bound > 0, level / bound, std::numeric_limits<float>::max());
    };
    const Tensor low_decides = fitting(first, low) < fitting(last, high);
    const Tensor step = where(low_decides, low / first, high / last);
    const Tensor kept =
        range_given_ ? clip(x, where(low_decides, low, first * step), where(low_decides, last * step, high)) : x;
    const Tensor level = kept * minimum(fitting(first, low), fitting(last, high));
    return (half_up_ ? floor(level + 0.5) : round(level)) * step;
  }

  // An axis of -1 means none: the whole tensor has one range.
  Axes other_axes(const Tensor& x) const {
    if (axis_ < -1 || axis_ >= x.rank()) fail<IndexError>(op_, x, " has no axis ", axis_, ".");
    Axes others;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (axis != axis_) others.push_back(axis);
    }
    return others;
  }

  Tensor aligned(const Tensor& bound, const Tensor& x) const {
    Shape shape = x.shape();
    for (const std::int64_t axis : other_axes(x)) shape[axis] = 1;
    return reshape(stop_gradient(bound), shape);
  }

  std::string op_;
  std::int64_t bits_, axis_;
  bool signed_, narrow_, range_given_, half_up_;
};

// Weights that were stored as integers, with the range of the numbers that they stand for.
class Dequantization {
 public:
  explicit Dequantization(const Node& node)
      : mode_(node.text("mode", "MIN_COMBINED")), narrow_(node.flag("narrow_range", false)) {
    if (mode_ != "MIN_COMBINED" && mode_ != "MIN_FIRST" && mode_ != "SCALED") unsupported("with mode " + mode_);
    if (node.integer("axis", -1) != -1) unsupported("along an axis");
    const ElementType type = node.element_type("T");
    if (stored_size(type) != 1 && stored_size(type) != 2) unsupported(detail::message("on ", name_of(type)));
    steps_ = stored_size(type) == 1 ? 255 : 65'535;
    lowest_ = type == ElementType::int8 || type == ElementType::int16 ? -(steps_ + 1) / 2 : 0;
  }

  Tensor operator()(Inputs in) const {
    const Tensor levels = cast(in[0], in[1].dtype());
    const auto low = in[1].item<float>();
    const auto high = in[2].item<float>();
    if (mode_ == "SCALED") {
      const float step = high / (lowest_ + steps_);
      return levels * (lowest_ == 0 ? step : std::max(step, low / (narrow_ ? lowest_ + 1 : lowest_)));
    }
    const auto step = static_cast<float>(double{high - low} / double{steps_});
    // This mode shifts the range so that 0 is one of the levels.
    const float start = mode_ == "MIN_FIRST" && step != 0 ? std::round(low / step) * step : low;
    return (levels - lowest_) * step + start;
  }

 private:
  std::string mode_;
  bool narrow_;
  float steps_ = 0;
  float lowest_ = 0;
};

}  // namespace

Handlers quantization_handlers() {
  return {
      {"FakeQuantWithMinMaxArgs",
       [](const Node& node) { return [quantize = with_fixed_range(node)](Inputs in) { return quantize(in[0]); }; }},
      {"FakeQuantWithMinMaxArgsGradient",
       [](const Node& node) {
         return [quantize = with_fixed_range(node)](Inputs in) { return pull_back(quantize, in[1], in[0]); };
       }},
      {"FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel",
       [](const Node& node) {
         return [quantize = FakeQuantization(node)](Inputs in) { return quantize(in[0], in[1], in[2]); };
       }},
      {"FakeQuantWithMinMaxVarsGradient FakeQuantWithMinMaxVarsPerChannelGradient",
       [](const Node& node) {
         return [quantize = FakeQuantization(node)](Inputs in) {
           return vjp(quantize, {in[1], in[2], in[3]}, in[0]).derivative;
         };
       },
       {.outputs = "backprops_wrt_input backprop_wrt_min backprop_wrt_max"}},

      {"Dequantize", [](const Node& node) { return Dequantization(node); }},
      {"QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
       [](const Node& node) { return Requantization(node); }},
      {"QuantizeAndDequantizeV4Grad",
       [](const Node& node) {
         return [quantize = Requantization(node)](Inputs in) -> Results {
           return {where(quantize.in_range(in[1], in[2], in[3]), in[0], 0), zeros_like(in[2]), zeros_like(in[3])};
         };
       },
       {.outputs = "input_backprop input_min_backprop input_max_backprop"}},
  };
}

}  // namespace tapegrad::importer::tensorflow

#include "nn/layer.hpp"

#include <algorithm>

#include <tapegrad/dispatch/recording.hpp>

#include "nn/sequential_layer.hpp"
#include "ops/window_plan.hpp"

namespace tapegrad::detail {

std::int64_t checked_count(std::string_view layer, std::string_view role, std::int64_t count) {
  if (count < 1) fail<ValueError>(layer, "the number of ", role, " must be 1 or more, not ", count, ".");
  return count;
}

Variable new_weight(std::string_view layer, std::string_view name, const Shape& shape,
                    const nn::Initializer& initializer, DType dtype) {
  if (std::ranges::any_of(shape, [](std::int64_t length) { return length < 1; })) {
    fail<ValueError>(layer, "every size must be 1 or more, but \"", name, "\" would have the shape ", shape, ".");
  }
  if (!is_floating(dtype)) fail<DTypeError>(layer, "weights must be float32 or float64, not ", dtype, ".");
  if (!initializer)
    fail<ValueError>(layer, "the initializer of \"", name, "\" is empty. Leave it out for the default.");
  const NoRecording unrecorded;
  const Tensor value = in_name_of(layer, [&] { return initializer(shape, dtype); });
  if (!value.defined() || value.shape() != shape) {
    fail<ShapeError>(layer, "the initializer of \"", name, "\" must give the shape ", shape, ", but gave ", value, ".");
  }
  if (value.dtype() != dtype) {
    fail<DTypeError>(layer, "the initializer of \"", name, "\" must give ", dtype, ", but gave ", value,
                     ". Convert it with cast.");
  }
  return Variable(value, {.name = std::string(name)});
}

std::optional<Variable> new_weight_if(bool wanted, std::string_view layer, std::string_view name, const Shape& shape,
                                      const nn::Initializer& initializer, DType dtype) {
  if (!wanted) return std::nullopt;
  return new_weight(layer, name, shape, initializer, dtype);
}

void check_like_weight(std::string_view layer, const Tensor& x, const Variable& weight) {
  check_defined(layer, x);
  if (x.dtype() != weight.dtype()) {
    fail<DTypeError>(layer, "its weights are ", weight.dtype(), ", but the input is ", x, ". Convert it with cast",
                     is_floating(x.dtype()) ? ", or set .dtype in the layer's options." : ".");
  }
  if (x.device() != weight.device()) {
    fail<DeviceError>(layer, "its weights are on ", weight.device(), ", but the input is on ", x.device(),
                      ". Move the input with to(device), or make the layer under a DeviceScope.");
  }
}

void check_layout(std::string_view layer, const Tensor& x, std::string_view leading, const Shape& features) {
  check_defined(layer, x);
  const bool is_open = leading.find("...") != std::string_view::npos;
  const auto least = std::ranges::count(leading, ',') + (is_open ? 0 : 1) + std::ssize(features);
  const bool rank_fits = is_open ? x.rank() >= least : x.rank() == least;
  if (rank_fits && std::equal(features.begin(), features.end(), x.shape().end() - features.size())) return;
  std::string layout(leading);
  for (const std::int64_t length : features) layout += message(", ", length);
  fail<ShapeError>(layer, "the input must be [", layout, "], not ", x,
                   rank_fits ? ". Features come last: transpose it, or make the layer for its size."
                             : ". Give it those axes with reshape or expand_dims.");
}

void check_windows(std::string_view layer, int rank, const PerAxis& stride, const Padding& padding,
                   const PerAxis& dilation) {
  checked_per_axis(layer, "stride", stride, rank, 1);
  checked_per_axis(layer, "dilation", dilation, rank, 1);
  if (padding.before().empty()) return;
  checked_per_axis(layer, "padding", padding.before(), rank, 0);
  checked_per_axis(layer, "padding", padding.after(), rank, 0);
}

void check_mode_reached(std::string_view layer, nn::Mode mode) {
  if (mode == nn::training || !SequentialLayer::is_training_without_mode()) return;
  fail<ValueError>(
      layer,
      "would run in inference while the Sequential around it is in training, since its caller takes no "
      "mode. Give the caller an nn::Mode after its tensor, and pass that on, or nn::inference to freeze it.");
}

}  // namespace tapegrad::detail

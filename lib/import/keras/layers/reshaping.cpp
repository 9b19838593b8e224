// Layers that move, repeat, pad and crop.
#include <algorithm>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/image.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/keras/layers/windows.hpp"
#include "import/math/rearranging.hpp"

namespace tapegrad::importer::keras {
namespace {

Layer flatten(LayerBuilder& builder) {
  return {.forward = [layout = Layout(builder)](const Call& call) -> Outputs {
    const Tensor& x = call.input();
    return reshape_rows(x.rank() > 2 ? layout.to_last(x) : x, {-1});
  }};
}

Layer reshape_layer(LayerBuilder& builder) {
  return {.forward = [lengths = builder["target_shape"].integers()](const Call& call) -> Outputs {
    return reshape_rows(call.input(), lengths);
  }};
}

Layer permute(LayerBuilder& builder) {
  Integers order = builder["dims"].integers();
  order.insert(order.begin(), 0);
  return {.forward = [=](const Call& call) -> Outputs { return transpose(call.input(), order); }};
}

Layer repeat_vector(LayerBuilder& builder) {
  return {.forward = [count = builder["n"].count()](const Call& call) -> Outputs {
    return repeat(expand_dims(with_rank(call.input(), 2), 1), count, 1);
  }};
}

// The setting `key` for each axis of the input: one number for all sides, one for each axis, or a pair for each.
std::vector<PadWidth> widths_of(const LayerBuilder& builder, std::string_view key) {
  const int rank = spatial_rank(builder), first = Layout(builder).first_spatial_axis();
  const Config& setting = builder[key];
  const bool is_per_axis = rank > 1 && setting.is_list();
  if (is_per_axis && std::ssize(setting.items()) != rank) setting.refuse("a pair of integers for each axis");
  std::vector<PadWidth> widths(rank + 2);
  for (int axis = 0; axis < rank; ++axis) {
    const Integers sides = (is_per_axis ? setting.items()[axis] : setting).integers();
    if (sides.empty() || sides.size() > 2 || std::ranges::min(sides) < 0) setting.refuse("pairs of lengths");
    widths[first + axis] = {sides.front(), sides.back()};
  }
  return widths;
}

Layer zero_padding(LayerBuilder& builder) {
  return {.forward = [widths = widths_of(builder, "padding")](const Call& call) -> Outputs {
    return pad(call.input(), widths);
  }};
}

Layer cropping(LayerBuilder& builder) {
  return {.forward = [widths = widths_of(builder, "cropping")](const Call& call) -> Outputs {
    const Tensor& x = with_rank(call.input(), static_cast<int>(widths.size()));
    std::vector<SliceIndex> indices{all()};
    for (int axis = 1; axis < x.rank(); ++axis) {
      indices.push_back(range(widths[axis].before, widths[axis].before + inner_length(x.shape()[axis], widths[axis])));
    }
    return slice(x, indices);
  }};
}

Layer upsampling(LayerBuilder& builder) {
  const int rank = spatial_rank(builder);
  const Integers factors = per_axis(builder["size"], rank, {{2}});
  const Layout layout(builder);
  const std::string method = builder["interpolation"].text("nearest");
  if (method == "nearest") {
    return {.forward = [=](const Call& call) -> Outputs {
      Tensor x = with_rank(call.input(), rank + 2);
      for (int axis = 0; axis < rank; ++axis) x = repeat(x, factors[axis], layout.first_spatial_axis() + axis);
      return x;
    }};
  }
  refuse_other_backends(builder.writer(), "interpolation");
  if (builder.writer().is_tf_keras && builder.writer().is_before(2, 3)) {
    unsupported(
        "with interpolation from TensorFlow 1.13 to 2.1, which state one version of Keras but place the pixels in "
        "two ways. If it is from 1.15 or later, load it in tf_keras and save it again");
  }
  Resampling resampling(method, false);
  // The standalone Keras 2 called TensorFlow 1's resize.
  if (is_standalone_before(builder.writer(), 4, 0)) resampling.alignment = PixelAlignment::asymmetric;
  return {.forward = [=](const Call& call) -> Outputs {
    const Tensor x = layout.to_last(with_rank(floating_input(call), 4));
    const auto scaled = [&](int axis) {
      return detail::checked_size("UpSampling2D", {x.shape()[axis + 1], factors.at(axis)});
    };
    return layout.from_last(resampling(x, scaled(0), scaled(1)));
  }};
}

}  // namespace

LayerHandlers reshaping_layers() {
  return {
      {"Flatten", flatten},
      {"Reshape", reshape_layer},
      {"Permute", permute},
      {"RepeatVector", repeat_vector},
      {"ZeroPadding1D ZeroPadding2D ZeroPadding3D", zero_padding},
      {"Cropping1D Cropping2D Cropping3D", cropping},
      {"UpSampling1D UpSampling2D UpSampling3D", upsampling},
  };
}

}  // namespace tapegrad::importer::keras

// Preprocessing and augmentation of images.
#include "import/keras/layers/image.hpp"

#include <algorithm>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/resize.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "import/keras/layers/tensorflow_op.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/keras/layers/windows.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer::keras {
namespace {

// `length` scaled by `to / from`, rounded as Keras does it in float32.
std::int64_t scaled(std::int64_t length, std::int64_t to, std::int64_t from) {
  const auto product = static_cast<float>(detail::checked_size("resize", {length, to}));
  return static_cast<std::int64_t>(std::min(product / static_cast<float>(from), 0x1p62F));
}

Tensor middle(const Tensor& x, std::int64_t height, std::int64_t width) {
  const std::int64_t top = (x.shape()[-3] - height) / 2, left = (x.shape()[-2] - width) / 2;
  return slice(x, ellipsis(), range(top, top + height), range(left, left + width), all());
}

// A layer that gives images another size. `change` sees them with their channels last.
Layer resizer(LayerBuilder& builder, std::function<Tensor(const Tensor&, std::int64_t, std::int64_t)> change) {
  const std::int64_t height = builder["height"].count(), width = builder["width"].count();
  const bool channels_first = Layout(builder).channels_first;
  return {.forward = [=, change = std::move(change)](const Call& call) -> Outputs {
    const Tensor x = floating_input(call);
    detail::check_rank_at_least("resize", x, 3);
    return channels_first ? moveaxis(change(moveaxis(x, -3, -1), height, width), -1, -3) : change(x, height, width);
  }};
}

Tensor cropped_and_resized(const Tensor& x, std::int64_t height, std::int64_t width) {
  return resize(cropped_to_ratio(x, height, width), {height, width});
}

Layer resizing(LayerBuilder& builder) {
  const Resampling resampling(builder["interpolation"].text("bilinear"), builder["antialias"].flag(false));
  const bool crops = builder["crop_to_aspect_ratio"].flag(false), pads = builder["pad_to_aspect_ratio"].flag(false);
  choice(builder, "fill_mode", {"constant"});
  const double fill = builder["fill_value"].real(0);
  return resizer(builder, [=](const Tensor& x, std::int64_t height, std::int64_t width) {
    const Tensor framed = crops  ? cropped_to_ratio(x, height, width)
                          : pads ? padded_to_ratio(x, height, width, fill)
                                 : x;
    return resampling(framed, height, width);
  });
}

Layer center_crop(LayerBuilder& builder) {
  return resizer(builder, [](const Tensor& x, std::int64_t height, std::int64_t width) {
    const bool fits = height <= x.shape()[-3] && width <= x.shape()[-2];
    return fits ? middle(x, height, width) : cropped_and_resized(x, height, width);
  });
}

Layer rescaling(LayerBuilder& builder) {
  const Tensor scale = builder["scale"].tensor();
  const Tensor offset = builder["offset"].is_null() ? tensor(0.0) : builder["offset"].tensor();
  return {.forward = [=](const Call& call) -> Outputs {
            return floating_input(call) * cast(scale, call.dtype()) + cast(offset, call.dtype());
          },
          .masks = builder.writer().is_keras3() ? Masks::keeps : Masks::drops};
}

// Stretches each channel of each image over the whole range. One of a single value stays as it is.
Layer auto_contrast(LayerBuilder& builder) {
  choice(builder, "data_format", {"channels_last"});
  const std::vector<double> ends = builder["value_range"].tensor().to_vector<double>();
  if (ends.size() != 2) builder["value_range"].refuse("a pair of numbers");
  return {.forward = [low = ends[0], high = ends[1]](const Call& call) -> Outputs {
    const Tensor x = floating_input(call);
    const Tensor least = min(x, {-3, -2}, keepdims), spread = max(x, {-3, -2}, keepdims) - least;
    return where(spread == 0, x, divide_no_nan(x - least, spread) * (high - low) + low);
  }};
}

// Some versions of Keras 2 store the state of a layer's random generator as a weight.
void ignore_generator(LayerBuilder& builder) {
  builder.ignore("rng_type");
  if (!builder.writer().is_keras3()) builder.ignore_weights();
}

// Outside training these only cast, whatever their settings.
Layer augmentation(LayerBuilder& builder) {
  ignore_generator(builder);
  for (const Config& setting : builder.config().items()) builder.ignore(setting.key());
  return {.forward = [](const Call& call) -> Outputs { return floating_input(call); },
          .parameters = builder.writer().is_keras3() ? "data training" : "inputs training",
          .in_training = InTraining::unsupported};
}

// What it does outside training has changed three times.
Layer random_crop(LayerBuilder& builder) {
  const Writer& writer = builder.writer();
  if (!writer.is_before(3, 8)) return augmentation(builder);
  if (writer.is_before(2, 7) || !writer.is_before(3, 6)) {
    unsupported(detail::message("as Keras ", writer.major, ".", writer.minor, " has it"));
  }
  ignore_generator(builder);
  Layer layer = resizer(builder, cropped_and_resized);
  layer.in_training = InTraining::unsupported;
  return layer;
}

}  // namespace

Resampling::Resampling(std::string interpolation, bool antialiases)
    : method(std::move(interpolation)), antialias(antialiases) {
  if (std::ranges::count(words_of("area bicubic bilinear gaussian lanczos3 lanczos5 mitchellcubic nearest"), method) ==
      0) {
    unsupported("with interpolation \"" + method + "\"");
  }
}

Tensor Resampling::operator()(const Tensor& x, std::int64_t height, std::int64_t width) const {
  if (method == "bilinear" && !antialias) return resize(x, {height, width}, {.alignment = alignment});
  if (x.rank() == 3) return squeeze((*this)(expand_dims(x, 0), height, width), 0);
  std::vector<Tensor> inputs{with_rank(x, 4), tensor({height, width})};
  Node node;
  if (method == "nearest" || method == "area" || (method == "bicubic" && !antialias)) {
    node.op = method == "nearest" ? "ResizeNearestNeighbor" : method == "area" ? "ResizeArea" : "ResizeBicubic";
    node.attributes().emplace("half_pixel_centers", method != "area");
  } else {
    node.op = "ScaleAndTranslate";
    node.attributes().emplace("antialias", antialias);
    node.attributes().emplace("kernel_type", method == "bilinear"  ? "triangle"
                                             : method == "bicubic" ? "keyscubic"
                                                                   : method);
    inputs.push_back(cast(inputs[1], float32) / tensor({x.shape()[1], x.shape()[2]}, float32));
    inputs.push_back(zeros({2}, float32));
  }
  return TensorFlowOp(std::move(node), x.dtype() == float64)(inputs).at(0).value;
}

Tensor cropped_to_ratio(const Tensor& x, std::int64_t height, std::int64_t width) {
  const std::int64_t rows = x.shape()[-3], columns = x.shape()[-2];
  const auto within = [](std::int64_t length, std::int64_t limit) {
    return std::min(std::max<std::int64_t>(length, 1), limit);
  };
  return middle(x, within(scaled(columns, height, width), rows), within(scaled(rows, width, height), columns));
}

Tensor padded_to_ratio(const Tensor& x, std::int64_t height, std::int64_t width, double value) {
  const std::int64_t rows = x.shape()[-3], columns = x.shape()[-2];
  const std::int64_t above = std::max<std::int64_t>(scaled(columns, height, width) - rows, 0) / 2;
  const std::int64_t beside = std::max<std::int64_t>(scaled(rows, width, height) - columns, 0) / 2;
  std::vector<PadWidth> widths(x.rank());
  widths[x.rank() - 3] = {above, above};
  widths[x.rank() - 2] = {beside, beside};
  return pad(x, widths, {.value = value});
}

LayerHandlers image_layers() {
  return {
      {"Resizing", resizing},
      {"CenterCrop", center_crop},
      {"Rescaling", rescaling},
      {"AutoContrast", auto_contrast},
      {"RandomCrop", random_crop},
      {"AugMix CutMix Equalization MixUp Mosaic RandAugment RandomBrightness RandomColorDegeneration RandomColorJitter "
       "RandomContrast RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomHeight "
       "RandomHue RandomInvert RandomPerspective RandomPosterization RandomRotation RandomSaturation RandomSharpness "
       "RandomShear RandomTranslation RandomWidth RandomZoom Solarization",
       augmentation},
  };
}

}  // namespace tapegrad::importer::keras

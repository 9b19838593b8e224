// Resampling images one axis at a time. Places are rounded to float32 at the same steps as in TensorFlow, since that
// decides which pixel is the nearest.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/indexing.hpp>

#include "core/checks.hpp"
#include "import/math/blend.hpp"
#include "import/passes/float64.hpp"
#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/pull_back.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

float real(std::int64_t integer) { return static_cast<float>(integer); }
std::int64_t whole(float place) { return static_cast<std::int64_t>(place); }

// `along(x, side)` resamples one axis.
Tensor resample(const Tensor& images, const Shape& size, const auto& along) {
  if (images.rank() != 4 || size.size() != 2) {
    fail<ShapeError>("resize", "needs images[batch, height, width, channels] and a height and a width, not ", images,
                     " and ", size, ".");
  }
  std::array sides{Side{1, images.shape()[1], size[0]}, Side{2, images.shape()[2], size[1]}};
  for (const Side& side : sides) {
    if (std::min(side.from, side.to) < 1 || std::max(side.from, side.to) > longest_side) {
      fail<ShapeError>("resize", "heights and widths must be from 1 to ", longest_side, ", not those of ", images,
                       " and ", size, ".");
    }
  }
  // The order that has fewer pixels between the two steps.
  if (sides[0].to * sides[1].from > sides[0].from * sides[1].to) std::swap(sides[0], sides[1]);
  return along(along(images, sides[0]), sides[1]);
}

class Resizing {
 public:
  explicit Resizing(const Node& node)
      : method_(node.op.starts_with("ResizeBilinear")  ? &Resizing::bilinear
                : node.op.starts_with("ResizeBicubic") ? &Resizing::bicubic
                : node.op.starts_with("ResizeArea")    ? &Resizing::area
                                                       : &Resizing::nearest),
        dtype_(default_floating(node)),
        align_corners_(node.flag("align_corners", false)),
        half_pixel_(node.flag("half_pixel_centers", false)) {
    if (align_corners_ && half_pixel_) unsupported("with both align_corners and half_pixel_centers");
  }

  Tensor operator()(const Tensor& images, const Shape& size) const {
    const Tensor pixels = method_ == &Resizing::nearest ? images : cast(images, dtype_);
    return resample(pixels, size, [&](const Tensor& x, const Side& side) { return (this->*method_)(x, side); });
  }

 private:
  float step(const Side& side) const {
    return align_corners_ && side.to > 1 ? real(side.from - 1) / real(side.to - 1) : real(side.from) / real(side.to);
  }

  float place(const Side& side, std::int64_t pixel) const {
    return half_pixel_ ? (real(pixel) + 0.5F) * step(side) - 0.5F : real(pixel) * step(side);
  }

  Tensor nearest(const Tensor& x, const Side& side) const {
    Integers sources;
    for (std::int64_t pixel = 0; pixel < side.to; ++pixel) {
      const float at = (real(pixel) + (half_pixel_ ? 0.5F : 0)) * step(side);
      sources.push_back(side.inside(whole(align_corners_ ? std::round(at) : at)));
    }
    return take(x, tensor(sources), side.axis);
  }

  Tensor bilinear(const Tensor& x, const Side& side) const {
    if (side.from == side.to) return x;
    Blend blend(side, 2);
    for (std::int64_t pixel = 0; pixel < side.to; ++pixel) {
      const float at = place(side, pixel);
      const float below = std::floor(at);
      blend.set(pixel, 0, whole(below), 1 - (at - below));
      blend.set(pixel, 1, whole(below) + 1, at - below);
    }
    return blend(x);
  }

  // The two conventions also differ in the cubic, and in whether pixels past the edge repeat it or are left out.
  Tensor bicubic(const Tensor& x, const Side& side) const {
    constexpr float table_steps = 1024;  // TensorFlow looks its weights up
    Blend blend(side, 4);
    for (std::int64_t pixel = 0; pixel < side.to; ++pixel) {
      const float at = place(side, pixel);
      const float fraction = std::rint((at - std::floor(at)) * table_steps) / table_steps;
      for (std::int64_t term = 0; term < 4; ++term) {
        const std::int64_t source = whole(std::floor(at)) + term - 1;
        const double weight = keys_cubic(std::abs(real(term - 1) - fraction), half_pixel_ ? -0.5F : -0.75F);
        blend.set(pixel, term, source, half_pixel_ && source != side.inside(source) ? 0 : weight);
      }
      if (half_pixel_) blend.normalize(pixel);
    }
    return blend(x);
  }

  Tensor area(const Tensor& x, const Side& side) const {
    const float width = step(side);
    const std::int64_t count = whole(width) + 2;
    Blend blend(side, count);
    for (std::int64_t pixel = 0; pixel < side.to; ++pixel) {
      const float begin = real(pixel) * width;
      const float end = real(pixel + 1) * width;
      for (std::int64_t term = 0; term < count; ++term) {
        const std::int64_t source = whole(begin) + term;
        const float covered = std::min(end, real(source + 1)) - std::max(begin, real(source));
        blend.set(pixel, term, source, std::max(covered, 0.0F) / width);
      }
    }
    return blend(x);
  }

  Tensor (Resizing::*method_)(const Tensor&, const Side&) const;
  DType dtype_;
  bool align_corners_, half_pixel_;
};

template <int Lobes>
float lanczos(float distance) {
  if (distance > Lobes) return 0;
  if (distance <= 1e-3F) return 1;
  const float angle = std::numbers::pi_v<float> * distance;
  return Lobes * std::sin(angle) * std::sin(angle / Lobes) / (angle * angle);
}

float mitchell(float distance) {
  if (distance >= 2) return 0;
  if (distance >= 1) return (distance - 2) * (distance - 2) * (8 - 7 * distance) / 18;
  return ((21 * distance - 36) * distance * distance + 16) / 18;
}

struct Filter {
  std::string_view name;
  float radius;
  float (*weight)(float distance);
};

constexpr std::array filters{
    Filter{"lanczos1", 1, lanczos<1>},
    Filter{"lanczos3", 3, lanczos<3>},
    Filter{"lanczos5", 5, lanczos<5>},
    Filter{"gaussian", 1.5F, [](float distance) { return distance < 1.5F ? std::exp(-2 * distance * distance) : 0; }},
    Filter{"box", 1, [](float distance) { return distance == 0.5F ? 0.5F : static_cast<float>(distance < 0.5F); }},
    Filter{"triangle", 1, [](float distance) { return std::max(1 - distance, 0.0F); }},
    Filter{"keyscubic", 2, [](float distance) { return static_cast<float>(keys_cubic(distance, -0.5)); }},
    Filter{"mitchellcubic", 2, mitchell},
};

class Scaling {
 public:
  explicit Scaling(const Node& node) : dtype_(default_floating(node)), antialias_(node.flag("antialias", true)) {
    const std::string name = node.text("kernel_type", "lanczos3");
    const auto* found = std::ranges::find(filters, name, &Filter::name);
    if (found == filters.end()) unsupported("with kernel_type " + name);
    filter_ = *found;
  }

  Tensor operator()(const Tensor& images, const Shape& size, const Tensor& scale, const Tensor& translation) const {
    if (scale.size() != 2 || translation.size() != 2) {
      fail<ShapeError>("resize", "needs two scales and two translations, not ", scale, " and ", translation, ".");
    }
    return resample(cast(images, dtype_), size, [&](const Tensor& x, const Side& side) {
      const auto index = static_cast<std::size_t>(side.axis - 1);
      return blend(side, scale.to_vector<float>()[index], translation.to_vector<float>()[index])(x);
    });
  }

 private:
  Blend blend(const Side& side, float scale, float translation) const {
    if (!std::isnormal(scale) || scale < 0) fail<ValueError>("resize", "a scale must be positive, not ", scale, ".");
    const float step = 1 / scale;
    const float stretch = antialias_ ? std::max(step, 1.0F) : 1;
    const float reach = filter_.radius * stretch;
    const std::int64_t count = whole(std::min(2 * std::ceil(reach) + 1, real(side.from)));
    Blend blend(side, count);
    for (std::int64_t pixel = 0; pixel < side.to; ++pixel) {
      const float at = (real(pixel) + 0.5F) * step - step * translation;
      if (!(at >= 0 && at <= real(side.from))) continue;
      const std::int64_t first = whole(std::max(std::ceil(at - reach - 0.5F), 0.0F));
      for (std::int64_t source = first; source < std::min(first + count, side.from); ++source) {
        blend.set(pixel, source - first, source, filter_.weight(std::abs((real(source) + 0.5F - at) * (1 / stretch))));
      }
      blend.normalize(pixel);
    }
    return blend;
  }

  Filter filter_{};
  DType dtype_;
  bool antialias_;
};

// The gradient by images of `shape`, of `resize(images, size, others...)`.
Tensor resize_gradient(const auto& resize, const Tensor& cotangent, const Shape& shape, const auto&... others) {
  const Shape size{cotangent.shape()[1], cotangent.shape()[2]};
  return transposed([&](const Tensor& x) { return resize(x, size, others...); }, shape, cotangent);
}

}  // namespace

Handlers resize_handlers() {
  return {
      {"ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor",
       [](const Node& node) { return [resize = Resizing(node)](Inputs in) { return resize(in[0], in.shape(1)); }; }},
      {"ResizeBicubicGrad ResizeBilinearGrad",
       [](const Node& node) {
         return [resize = Resizing(node)](Inputs in) {
           return unchecked_cast(resize_gradient(resize, in[0], in[1].shape()), in[1].dtype());
         };
       }},
      {"ResizeNearestNeighborGrad",
       [](const Node& node) {
         return [resize = Resizing(node)](Inputs in) {
           const Shape size = in.shape(1);
           return resize_gradient(resize, in[0], {in[0].shape()[0], size[0], size[1], in[0].shape()[3]});
         };
       }},
      {"ScaleAndTranslate",
       [](const Node& node) {
         return [resize = Scaling(node)](Inputs in) { return resize(in[0], in.shape(1), in[2], in[3]); };
       }},
      {"ScaleAndTranslateGrad",
       [](const Node& node) {
         return [resize = Scaling(node)](Inputs in) {
           return resize_gradient(resize, in[0], in[1].shape(), in[2], in[3]);
         };
       }},
  };
}

}  // namespace tapegrad::importer::tensorflow

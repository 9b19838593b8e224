// Layers that normalize, by stored statistics or by those of their input.
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/normalization.hpp>
#include <tapegrad/ops/statistics.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "import/keras/layers/tensors.hpp"

namespace tapegrad::importer::keras {
namespace {

// `weight` with the rank of `x`, and the lengths of `x` along `axes` alone.
Tensor spread(const Tensor& weight, const Tensor& x, const Integers& axes) {
  const detail::AxisSet kept = detail::checked_axes("normalization", x, axes);
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!kept.contains(axis)) shape[axis] = 1;
  }
  return reshape(weight, shape);
}

// The optional `gamma` and `beta` that follow a normalization.
class Affine {
 public:
  Affine(LayerBuilder& builder, const PartialShape& shape, bool scales, bool centers)
      : gamma_(scales ? builder.weight("gamma", shape) : Weight()),
        beta_(centers ? builder.weight("beta", shape) : Weight()) {}
  Affine(LayerBuilder& builder, const PartialShape& shape)
      : Affine(builder, shape, builder["scale"].flag(true), builder["center"].flag(true)) {}

  Tensor scale(const Call& call, const Shape& shape) const {
    return gamma_ ? shaped(call[gamma_], shape) : ones(shape, call.dtype());
  }
  Tensor offset(const Call& call, const Shape& shape) const {
    return beta_ ? shaped(call[beta_], shape) : zeros(shape, call.dtype());
  }

 private:
  static Tensor shaped(const Tensor& x, const Shape& shape) { return x.shape() == shape ? x : reshape(x, shape); }

  Weight gamma_, beta_;
};

// The lengths of `axes`, in the order in which `x` has them.
Shape lengths_along(const Tensor& x, const Integers& axes) {
  Shape lengths;
  for (const std::int64_t axis : detail::checked_axes("normalization", x, axes).list()) {
    lengths.push_back(x.shape()[axis]);
  }
  return lengths;
}

Layer batch_normalization(LayerBuilder& builder) {
  builder.ignore("momentum renorm_clipping renorm_momentum synchronized fused adjustment");
  const double epsilon = builder["epsilon"].real(1e-3);
  const bool renormalizes = builder["renorm"].flag(false), has_ghosts = !builder["virtual_batch_size"].is_null();
  Integers axes = builder["axis"].integers({{-1}});
  // The stored axes count one for the virtual batches.
  for (std::int64_t& axis : axes) axis -= has_ghosts && axis > 0 ? 1 : 0;
  const PartialShape shape = axes.size() == 1 && !has_ghosts ? free_shape(1) : std::nullopt;
  const Affine affine(builder, shape);
  const Weight mean = builder.weight("moving_mean", shape, false);
  const Weight variance = builder.weight("moving_variance", shape, false);
  if (renormalizes) {
    for (const char* name : {"moving_stddev", "renorm_mean", "renorm_stddev"}) builder.weight(name, shape, false);
  }
  // A frozen layer keeps to its moving statistics, but in the standalone Keras 2.
  const bool learns = builder["trainable"].flag(true) || is_standalone_before(builder.writer(), 4, 0);
  return {.forward = [=](const Call& call) -> Outputs {
            const Tensor x = floating_input(call);
            const Shape lengths = lengths_along(x, axes);
            const Tensor scale = affine.scale(call, lengths), offset = affine.offset(call, lengths);
            if (call.training() && learns) {
              if (call.mask().defined()) unsupported("with training=True and a mask");
              return batch_norm_training(x, scale, offset, {.axis = axes[0], .epsilon = epsilon}).output;
            }
            if (shape) return batch_norm(x, scale, offset, call[mean], call[variance], {axes[0], epsilon});
            const Tensor factor = spread(scale, x, axes) * rsqrt(spread(call[variance], x, axes) + epsilon);
            return (x - spread(call[mean], x, axes)) * factor + spread(offset, x, axes);
          },
          .masks = Masks::keeps,
          .parameters = "inputs training mask",
          .in_training = learns && (renormalizes || !shape) ? InTraining::unsupported : InTraining::same};
}

Layer layer_normalization(LayerBuilder& builder) {
  const Integers axes = builder["axis"].integers({{-1}});
  const double epsilon = builder["epsilon"].real(1e-3);
  const bool only_scales = builder["rms_scaling"].flag(false);
  const Affine affine(builder, free_shape(axes.size()), builder["scale"].flag(true) || only_scales,
                      builder["center"].flag(true) && !only_scales);
  return {.forward = [=](const Call& call) -> Outputs {
            const Tensor x = floating_input(call);
            const Shape lengths = lengths_along(x, axes);
            const Tensor scale = affine.scale(call, lengths);
            // Despite the setting's name, Keras divides by the deviation and not by the root mean square.
            if (only_scales) return x * rsqrt(var(x, axes, keepdims) + epsilon) * spread(scale, x, axes);
            return layer_norm(x, scale, affine.offset(call, lengths), {.axes = axes, .epsilon = epsilon});
          },
          .masks = Masks::keeps};
}

Layer group_normalization(LayerBuilder& builder) {
  const std::int64_t groups = builder["groups"].integer(32), axis = builder["axis"].integer(-1);
  const double epsilon = builder["epsilon"].real(1e-3);
  const Affine affine(builder, free_shape(1));
  const bool heeds_mask = !builder.writer().is_keras3();
  return {.forward = [=](const Call& call) -> Outputs {
            if (heeds_mask && call.mask().defined()) unsupported("with a mask");
            const Tensor x = floating_input(call);
            const Shape channels = lengths_along(x, {axis});
            return group_norm(x, affine.scale(call, channels), affine.offset(call, channels),
                              {.groups = groups == -1 ? channels[0] : groups, .axis = axis, .epsilon = epsilon});
          },
          .masks = Masks::keeps};
}

Layer rms_normalization(LayerBuilder& builder) {
  const Integers axes = builder["axis"].integers({{-1}});
  const double epsilon = builder["epsilon"].real(1e-6);
  const Weight scale = builder.weight("scale", free_shape(axes.size()));
  // Keras lets the scale broadcast along the last axes, whichever are normalized.
  return {.forward = [=](const Call& call) -> Outputs {
            return rms_norm(floating_input(call), 1, {.axes = axes, .epsilon = epsilon}) * call[scale];
          },
          .parameters = "x"};
}

Layer unit_normalization(LayerBuilder& builder) {
  const Integers axes = builder["axis"].integers({{-1}});
  const double floor = builder.writer().is_before(3, 6) ? 1e-6 : 1e-12;
  return {.forward = [=](const Call& call) -> Outputs { return unit_vectors(floating_input(call), axes, floor); },
          .masks = Masks::keeps};
}

// The statistics are settings if the user gave them, and weights if the layer was adapted.
Layer feature_normalization(LayerBuilder& builder) {
  const Integers axes = builder["axis"].integers(builder.config().has("axis") ? Integers{} : Integers{-1});
  const bool inverts = builder["invert"].flag(false);
  Tensor given_mean, given_variance;
  Weight mean, variance;
  if (builder["mean"].is_null()) {
    mean = builder.weight("mean", free_shape(axes.size()), false);
    variance = builder.weight("variance", free_shape(axes.size()), false);
    builder.weight("count", free_shape(0), false);
  } else {
    given_mean = builder["mean"].tensor();
    given_variance = builder["variance"].tensor();
  }
  return {.forward = [=](const Call& call) -> Outputs {
            const Tensor x = floating_input(call);
            const auto statistic = [&](Weight adapted, const Tensor& given) {
              const Shape lengths = lengths_along(x, axes);
              Tensor values = adapted ? call[adapted] : cast(given, x.dtype());
              if (values.size() != detail::size_of(lengths)) values = broadcast_to(values, lengths);
              return spread(values, x, axes);
            };
            const Tensor center = statistic(mean, given_mean);
            const Tensor deviation = maximum(sqrt(statistic(variance, given_variance)), 1e-7);
            return inverts ? center + x * deviation : (x - center) / deviation;
          },
          .masks = builder.writer().is_keras3() ? Masks::keeps : Masks::drops};
}

}  // namespace

LayerHandlers normalization_layers() {
  return {
      {"BatchNormalization BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization", batch_normalization},
      {"LayerNormalization", layer_normalization},
      {"GroupNormalization", group_normalization},
      {"RMSNormalization", rms_normalization},
      {"UnitNormalization", unit_normalization},
      {"Normalization", feature_normalization},
  };
}

}  // namespace tapegrad::importer::keras

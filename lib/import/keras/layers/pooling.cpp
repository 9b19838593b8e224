// Pooling over windows, over whole axes, and to a given size.
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/keras/layers/windows.hpp"

namespace tapegrad::importer::keras {
namespace {

bool takes_largest(const LayerBuilder& builder) { return builder.class_name().find("Max") != std::string_view::npos; }

Layer pooling(LayerBuilder& builder) {
  const int rank = spatial_rank(builder);
  const Integers window = per_axis(builder["pool_size"], rank, {{2}});
  const PoolingOptions options{.stride = per_axis(builder["strides"], rank, window),
                               .padding = padding_named(builder["padding"].text("valid"))};
  if (options.padding.is_same()) refuse_other_backends(builder.writer(), "padding");
  return {.forward = [=, layout = Layout(builder), largest = takes_largest(builder)](const Call& call) -> Outputs {
    return layout.from_last(pool(largest, layout.to_last(with_rank(floating_input(call), rank + 2)), window, options));
  }};
}

Layer global_pooling(LayerBuilder& builder) {
  const int rank = spatial_rank(builder);
  const Layout layout(builder);
  const KeepDims keep(builder["keepdims"].flag(false));
  const bool largest = takes_largest(builder), heeds_mask = rank == 1 && !largest;
  Axes axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(layout.first_spatial_axis() + axis);
  return {.forward = [=](const Call& call) -> Outputs {
            with_rank(call.input(), rank + 2);
            if (largest) return max(call.input(), axes, keep);
            const Tensor x = floating_input(call), mask = heeds_mask ? call.mask() : Tensor();
            if (!mask.defined()) return mean(x, axes, keep);
            const Tensor counted = expand_dims(cast(mask, boolean), layout.channels_first ? 1 : 2);
            return sum(where(counted, x, 0), axes, keep) / sum(cast(counted, x.dtype()), axes, keep);
          },
          .parameters = heeds_mask ? "inputs mask" : "inputs"};
}

// A mean or a maximum over a box is one over each of its axes in turn.
Layer adaptive_pooling(LayerBuilder& builder) {
  const int rank = spatial_rank(builder);
  const Integers size = per_axis(builder["output_size"], rank);
  return {.forward = [=, layout = Layout(builder), largest = takes_largest(builder)](const Call& call) -> Outputs {
    Tensor x = with_rank(floating_input(call), rank + 2);
    for (int spatial = 0; spatial < rank; ++spatial) {
      const int axis = layout.first_spatial_axis() + spatial;
      const std::int64_t from = x.shape()[axis], to = size[spatial];
      detail::checked_size("AdaptivePooling", {from + 1, to});
      std::vector<Tensor> parts;
      for (std::int64_t part = 0; part < to; ++part) {
        const Tensor window = slice_along(x, axis, part * from / to, ((part + 1) * from + to - 1) / to);
        parts.push_back(largest ? max(window, axis) : mean(window, axis));
      }
      x = stack(parts, axis);
    }
    return x;
  }};
}

}  // namespace

LayerHandlers pooling_layers() {
  return {
      {"AveragePooling1D AveragePooling2D AveragePooling3D MaxPooling1D MaxPooling2D MaxPooling3D", pooling},
      {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D GlobalMaxPooling1D GlobalMaxPooling2D "
       "GlobalMaxPooling3D",
       global_pooling},
      {"AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D AdaptiveMaxPooling1D "
       "AdaptiveMaxPooling2D AdaptiveMaxPooling3D",
       adaptive_pooling},
  };
}

}  // namespace tapegrad::importer::keras

// Convolution and pooling, as a sum or a maximum over the taps of a window.
#include <algorithm>
#include <cmath>

#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/padding.hpp>

#include "export/compositions/composition.hpp"
#include "launch/convolution.hpp"
#include "ops/op.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad::exporter {
namespace {

using detail::accumulate;
using In = const Tensor&;

// A tap is a strided slice of the padded images, with an entry for each window.
class Taps {
 public:
  explicit Taps(const kernel::Windows& windows) : windows_(windows), slices_(1, {all()}), widths_(1), inside_{all()} {
    for (int axis = 0; axis < windows.rank; ++axis) {
      const kernel::WindowAxis& along = windows.spatial(axis);
      const std::int64_t before = std::max<std::int64_t>(along.before, 0);
      widths_.push_back(
          {before, std::max<std::int64_t>(along.place(along.output - 1, along.size - 1) + 1 - along.input, 0)});
      inside_.push_back(range(before, before + along.input));
      for (const Indices& outer : std::exchange(slices_, {})) {
        for (std::int64_t tap = 0; tap < along.size; ++tap) {
          slices_.emplace_back(outer).push_back(
              range(before + along.place(0, tap), before + along.place(along.output - 1, tap) + 1, along.stride));
        }
      }
    }
    widths_.emplace_back();
  }

  Tensors of(In images, Scalar padding = 0) const {
    const Tensor padded = pad(images, widths_, {.value = padding});
    Tensors taps;
    for (const Indices& indices : slices_) taps.push_back(slice(padded, std::span(indices)));
    return taps;
  }

  /// The transpose of `of`, with the values of each tap from a function of its number.
  Tensor sum_of(const auto& values_for) const {
    Tensor total;
    for (std::size_t tap = 0; tap < slices_.size(); ++tap) {
      const Tensor values = values_for(tap);
      Shape padded = windows_.input_shape(values.shape()[-1]);
      for (std::size_t axis = 0; axis < padded.size(); ++axis)
        padded[axis] += widths_[axis].before + widths_[axis].after;
      accumulate(total, detail::unslice(values, padded, slices_[tap]));
    }
    return slice(total, std::span(inside_));
  }

  /// For each tap and window, 1 if it is not padding.
  Tensors presence(DType dtype) const { return of(ones(detail::with_length(windows_.input_shape(1), 0, 1), dtype)); }

  /// For each tap and window, its place among the taps that are not padding, or else -1.
  Tensors places() const {
    Tensors taps = presence(int32);
    Tensor count = zeros({}, int32);
    for (Tensor& tap : taps) tap = where(tap == 1, std::exchange(count, count + tap), -1);
    return taps;
  }

 private:
  using Indices = std::vector<SliceIndex>;

  kernel::Windows windows_;
  std::vector<Indices> slices_;
  std::vector<PadWidth> widths_;
  Indices inside_;
};

Tensor total_of(const Tensors& terms) {
  Tensor total;
  for (In term : terms) accumulate(total, term);
  return total;
}

Tensor greatest_of(const Tensors& taps) {
  Tensor greatest = taps[0];
  for (std::size_t tap = 1; tap < taps.size(); ++tap) greatest = maximum(greatest, taps[tap]);
  return greatest;
}

Tensor chosen_places(const Call& call, const Taps& taps) {
  const Tensors values = taps.of(call[0], -HUGE_VAL), places = taps.places();
  const Tensor greatest = greatest_of(values);
  Tensor chosen = zeros({}, int32);
  for (std::size_t tap = values.size(); tap-- > 0;) {
    chosen = where((values[tap] == greatest || isnan(values[tap])) && places[tap] >= 0, places[tap], chosen);
  }
  return chosen;
}

Tensor picked(const Call& call, const Taps& taps) {
  const Tensors values = taps.of(call[0]), places = taps.places();
  Tensor result = values[0];
  for (std::size_t tap = 1; tap < values.size(); ++tap) result = where(call[1] == places[tap], values[tap], result);
  return result;
}

Tensor unpicked(const Call& call, const Taps& taps) {
  const Tensors places = taps.places();
  return taps.sum_of([&](std::size_t tap) { return where(call[1] == places[tap], call[0], 0); });
}

Tensor unaveraged(const Call& call, const Taps& taps) {
  const Tensor share = call[0] / total_of(taps.presence(call[0].dtype()));
  return taps.sum_of([&](std::size_t /*tap*/) { return Tensor(share); });
}

Tensor averaged(const Call& call, const Taps& taps) {
  return total_of(taps.of(call[0])) / total_of(taps.presence(call[0].dtype()));
}

Tensor maxima(const Call& call, const Taps& taps) { return greatest_of(taps.of(call[0], -HUGE_VAL)); }

template <Tensor (*Pool)(const Call&, const Taps&)>
Tensor pooling(const Call& call) {
  const auto windows = call.settings<kernel::Windows>();
  return windows.taps() > most_unrolled ? Tensor() : Pool(call, Taps(windows));
}

// Each tap is a matrix product for each group of channels.
Tensor convolved(const Call& call) {
  const auto [windows, in, out, groups] = call.settings<kernel::Convolution>();
  if (windows.taps() > most_unrolled) return {};
  if (call[0].size() == 0 || call[1].size() == 0) return zeros({}, call[0].dtype());
  const Taps taps(windows);
  const Shape by_group{windows.outputs(), groups, -1}, weights{windows.taps(), in / groups, groups, out / groups};
  const auto as_matrices = [&](In pixels) { return swapaxes(reshape(pixels, by_group), 0, 1); };
  const auto as_pixels = [&](In matrices, const Shape& shape) { return reshape(swapaxes(matrices, 0, 1), shape); };

  if (call.name() == "convolution_by_kernel") {
    Tensors parts;
    for (In tap : taps.of(call[0])) parts.push_back(matmul(matrix_transpose(as_matrices(tap)), as_matrices(call[1])));
    return reshape(swapaxes(stack(parts), 1, 2), call.output().shape());
  }
  const Tensors kernels = unstack(swapaxes(reshape(call[1], weights), 1, 2));
  if (call.name() == "convolution_by_input") {
    const Shape shape = windows.output_shape(in);
    return taps.sum_of([&](std::size_t tap) {
      return as_pixels(matmul(as_matrices(call[0]), matrix_transpose(kernels[tap])), shape);
    });
  }
  Tensor total;
  for (std::size_t tap = 0; In pixels : taps.of(call[0]))
    accumulate(total, matmul(as_matrices(pixels), kernels[tap++]));
  return as_pixels(total, call.output().shape());
}

}  // namespace

Compositions window_compositions() {
  return {
      {"convolution", convolved},
      {"convolution_by_input", convolved},
      {"convolution_by_kernel", convolved},
      {"max_pool", pooling<maxima>},
      {"max_pool_choices", pooling<chosen_places>},
      {"max_pool_pick", pooling<picked>},
      {"max_pool_pick_transpose", pooling<unpicked>},
      {"avg_pool", pooling<averaged>},
      {"avg_pool_transpose", pooling<unaveraged>},
  };
}

}  // namespace tapegrad::exporter

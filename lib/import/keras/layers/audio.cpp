// Spectrograms.
#include <algorithm>
#include <cmath>
#include <numbers>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/complex.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/fft.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/trigonometry.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/keras/layers/windows.hpp"

namespace tapegrad::importer::keras {
namespace {

// The transform is a convolution with stored kernels, which hold the window and the scaling.
Layer stft_spectrogram(LayerBuilder& builder) {
  builder.ignore("window periodic scaling fft_length");
  const std::string mode = choice(builder, "mode", {"log", "magnitude", "psd", "real", "imag", "angle", "stft"});
  const std::int64_t length = builder["frame_length"].count(256);
  const ConvOptions options{.stride = builder["frame_step"].count(std::max<std::int64_t>(length / 2, 1)),
                            .padding = padding_named(builder["padding"].text("valid"))};
  const bool expands = builder["expand_dims"].flag(false);
  const Layout layout(builder);
  const Weight cosines = mode == "imag" ? Weight() : builder.weight("real_kernel", {length, 1, -1});
  const Weight sines = mode == "real" ? Weight() : builder.weight("imag_kernel", {length, 1, -1});
  // From `signals[batch, channels, time, 1]` to `[batch, channels, frames, frequencies]`.
  const auto spectrum = [=](const Call& call, const Tensor& signals) {
    if (!cosines || !sines) return convolve(signals, call[cosines ? cosines : sines], options);
    const Tensor real = convolve(signals, call[cosines], options), imag = convolve(signals, call[sines], options);
    if (mode == "angle") return atan2(imag, real);
    if (mode == "stft") return concatenate({real, imag}, -1);
    const Tensor power = square(real) + square(imag);
    if (mode == "psd") return power + pad(slice_along(power, -1, 1, -1), {{}, {}, {}, {1, 1}});
    const Tensor magnitude = sqrt(maximum(power, 1e-7));
    return mode == "log" ? log(magnitude) : magnitude;
  };
  return {.forward = [=](const Call& call) -> Outputs {
    const Tensor x = with_rank(floating_input(call), 3);
    const Tensor y = spectrum(call, expand_dims(layout.channels_first ? x : swapaxes(x, 1, 2), -1));
    if (expands) return layout.channels_first ? y : moveaxis(y, 1, -1);
    return layout.from_last(reshape_rows(swapaxes(y, 1, 2), {y.shape()[2], -1}));
  }};
}

class MelSpectrogram {
 public:
  explicit MelSpectrogram(const LayerBuilder& builder)
      : length_(builder["fft_length"].count(2048)),
        stride_(builder["sequence_stride"].count(512)),
        window_length_(builder["sequence_length"].count(length_)),
        bands_(builder["num_mel_bins"].count(128)),
        nyquist_(builder["sampling_rate"].real(16000) / 2),
        lowest_(builder["min_freq"].real(20)),
        highest_(builder["max_freq"].real(std::floor(nyquist_))),
        exponent_(builder["mag_exp"].real(2)),
        least_power_(builder["min_power"].real(1e-10)),
        reference_(builder["ref_power"].real(1)),
        range_(builder["top_db"].real(80)),
        in_decibels_(builder["power_to_db"].flag(true)) {
    if (!builder["window"].is_null()) pedestal_ = choice(builder, "window", {"hann", "hamming"}) == "hann" ? 0.5 : 0.54;
    if (window_length_ < 2 || window_length_ > length_) builder["sequence_length"].refuse("from 2 to fft_length");
  }

  Outputs operator()(const Call& call) const {
    const Tensor x = floating_input(call);
    detail::check_rank_at_least("MelSpectrogram", x, 1);
    std::vector<PadWidth> widths(x.rank());
    widths.back() = {length_ / 2, length_ / 2};
    const Tensor padded = pad(x, widths, {.mode = PadMode::reflect});
    const Tensor starts = arange(0, padded.shape()[-1] - length_ + 1, stride_, int64);
    const Tensor frames = take(padded, expand_dims(starts, 1) + arange(length_, int64), -1);
    const auto [real, imag] = rfft(frames * cast(window(), x.dtype()));
    const Tensor power = square(real) + square(imag);
    Tensor y = matmul(exponent_ == 2 ? power : pow(power, exponent_ / 2), cast(filters(), x.dtype()));
    if (in_decibels_) {
      y = 10 * log10(maximum(y, least_power_)) - 10 * std::log10(std::max(std::abs(reference_), least_power_));
      // The loudest value of the whole batch sets the floor.
      y = maximum(y, max(y) - range_);
    }
    return matrix_transpose(y);
  }

 private:
  Tensor window() const {
    if (pedestal_ == 1) return ones({length_}, float64);
    // TensorFlow's periodic window is the symmetric one if its length is odd.
    const auto period = static_cast<double>(window_length_ - window_length_ % 2);
    const Tensor waves = cos(arange(window_length_, float64) * (2 * std::numbers::pi / period));
    const std::int64_t before = (length_ - window_length_) / 2;
    return pad(pedestal_ - (1 - pedestal_) * waves, {{before, length_ - window_length_ - before}});
  }

  // Triangles on the mel scale, as `[frequencies, bands]`. They leave out the constant term.
  Tensor filters() const {
    const auto mels = [](const Tensor& hertz) { return log1p(hertz / 700); };
    const Tensor frequencies = linspace(0, nyquist_, length_ / 2 + 1, float64);
    const double first = std::log1p(lowest_ / 700), last = std::log1p(highest_ / 700);
    const double spacing = (last - first) / static_cast<double>(bands_ + 1);
    const Tensor centers = first + arange(1, bands_ + 1, float64) * spacing;
    const Tensor column = expand_dims(frequencies, 1);
    return where(column > 0, relu(1 - abs(mels(column) - centers) / spacing), 0);
  }

  std::int64_t length_, stride_, window_length_, bands_;
  double nyquist_, lowest_, highest_, exponent_, least_power_, reference_, range_;
  bool in_decibels_;
  /// The window's mean, which is 1 if there is none.
  double pedestal_ = 1;
};

}  // namespace

LayerHandlers audio_layers() {
  return {
      {"STFTSpectrogram", stft_spectrogram},
      {"MelSpectrogram", [](LayerBuilder& builder) { return Layer{.forward = MelSpectrogram(builder)}; }},
  };
}

}  // namespace tapegrad::importer::keras

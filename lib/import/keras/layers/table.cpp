#include "import/keras/layers/table.hpp"

#include <algorithm>
#include <array>

#include "core/no_destructor.hpp"
#include "import/graph/handler.hpp"
#include "import/keras/layers/stored_op.hpp"

namespace tapegrad::importer::keras {
namespace {

const std::unordered_map<std::string_view, LayerHandler>& table() {
#define TAPEGRAD_LIST(name) name##_layers(),
  static const detail::NoDestructor layers(table_of({TAPEGRAD_KERAS_FAMILIES(TAPEGRAD_LIST)}));
#undef TAPEGRAD_LIST
  return *layers;
}

// An HDF5 file does not say whose a class is, and many people wrote an `Attention` or a `LayerNormalization` of their
// own. It is not Keras's if that Keras lacked it, or if it lacks a setting that Keras always stores.
struct LaterClasses {
  std::string_view names;
  /// The first version that has them. The standalone Keras 2 has none.
  int major, minor;
  std::string_view setting;
};

constexpr auto later_classes = std::to_array<LaterClasses>({
    {"Attention AdditiveAttention", 2, 0, "use_scale"},
    {"LayerNormalization Normalization", 2, 0, "axis"},
    {"CenterCrop RandomCrop Resizing", 2, 0, "height"},
    {"Rescaling", 2, 0, "scale"},
    {"Discretization CategoryEncoding IntegerLookup", 2, 0, "name"},
    {"Conv1DTranspose", 2, 4, "kernel_size"},
    {"EinsumDense", 2, 4, "equation"},
    {"MultiHeadAttention", 2, 4, "key_dim"},
    {"UnitNormalization", 2, 9, "axis"},
    {"GroupNormalization", 2, 11, "groups"},
    {"Identity", 2, 12, "name"},
    {"SpectralNormalization", 2, 13, "power_iterations"},
    {"GroupedQueryAttention", 3, 0, "head_dim"},
    {"MelSpectrogram STFTSpectrogram", 3, 0, "fft_length"},
    {"RMSNormalization", 3, 9, "axis"},
    {"ReversibleEmbedding", 3, 0, "tie_weights"},
    {"AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D AdaptiveMaxPooling1D "
     "AdaptiveMaxPooling2D AdaptiveMaxPooling3D",
     3, 0, "data_format"},
    {"AugMix AutoContrast CutMix Equalization MixUp Mosaic Pipeline RandAugment RandomColorDegeneration "
     "RandomColorJitter RandomElasticTransform RandomErasing RandomGaussianBlur RandomGrayscale RandomHue RandomInvert "
     "RandomPerspective RandomPosterization RandomSaturation RandomSharpness RandomShear Solarization",
     3, 0, "name"},
});

Layer build_if_genuine(LayerBuilder& builder) {
  const Writer& writer = builder.writer();
  for (const auto& [names, major, minor, setting] : later_classes) {
    if (std::ranges::count(words_of(names), builder.class_name()) == 0) continue;
    const bool had_it = (writer.is_tf_keras || writer.is_keras3()) && !writer.is_before(major, minor);
    if (!had_it || !builder.config().has(setting)) unsupported("as a custom layer");
  }
  return table().at(builder.class_name()).build(builder);
}

}  // namespace

const LayerHandler* find_layer(std::string_view class_name) {
  static constexpr LayerHandler checked{"", build_if_genuine};
  return table().contains(class_name) ? &checked : find_keras_op(class_name);
}

std::vector<std::string> supported_layers() {
  std::vector<std::string> names;
  for (const auto& [name, handler] : table()) names.emplace_back(name);
  std::ranges::sort(names);
  return names;
}

}  // namespace tapegrad::importer::keras

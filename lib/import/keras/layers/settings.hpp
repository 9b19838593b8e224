// Settings that several families of layers have.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "import/graph/element_type.hpp"
#include "import/keras/layer.hpp"

namespace tapegrad::importer::keras {

/// The setting `key`, which is one of `options`, and by default the first.
std::string choice(const LayerBuilder& builder, std::string_view key, std::initializer_list<std::string_view> options);

/// The 2 of "Conv2DTranspose".
int spatial_rank(const LayerBuilder& builder);

/// A positive integer for each of `rank` axes, or one for all.
Integers per_axis(const Config& setting, int rank, std::optional<Integers> fallback = {});

/// The next weight, unless `use_bias` is false.
Weight optional_bias(LayerBuilder& builder, const PartialShape& shape);

/// Accepts the settings of low-rank adaptation, if the file has its product added to the kernel, as an archive does.
void accept_merged_lora(const LayerBuilder& builder);

/// The type that Keras or TensorFlow calls `name`. Any but a number's is refused.
ElementType element_type_named(std::string_view name);

/// A shape of `rank` lengths that depend on the input.
inline PartialShape free_shape(std::size_t rank) { return Integers(rank, -1); }

/// What recurrent layers, `Bidirectional` and `TimeDistributed` do with masks. From 3.16 they heed one and hand on
/// none.
inline Masks sequence_masks(const Writer& writer) { return writer.is_before(3, 16) ? Masks::computes : Masks::drops; }

/// What a layer that takes a list does with masks. Keras 3.0 to 3.3 look for none in a list.
inline Masks list_masks(const Writer& writer) {
  return writer.is_keras3() && writer.is_before(3, 4) ? Masks::drops : Masks::computes;
}

/// Whether a standalone Keras 2 older than this release wrote the file.
bool is_standalone_before(const Writer& writer, int minor, int patch);

}  // namespace tapegrad::importer::keras

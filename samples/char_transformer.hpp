// The network that the character transformer trains.
#pragma once

#include <tapegrad/tapegrad.hpp>

namespace characters {

namespace tg = tapegrad;
namespace nn = tapegrad::nn;

inline constexpr int depth = 2, heads = 4;

struct Block : nn::Module<Block> {
  explicit Block(int width)
      : attend(nn::LayerNorm(width), nn::MultiHeadAttention(width, heads, width / heads, {.causal = true}),
               nn::Dropout(0.1)),
        transform(nn::LayerNorm(width), nn::Dense(width, 4 * width), tg::gelu, nn::Dense(4 * width, width),
                  nn::Dropout(0.1)) {}

  tg::Tensor operator()(tg::Tensor x, nn::Mode mode = nn::inference) const {
    x += attend(x, mode);
    return x + transform(x, mode);
  }

  void members(nn::Members& visit) {
    visit("attend", attend);
    visit("transform", transform);
  }

  nn::Sequential attend, transform;
};

// From bytes `[batch, length]` to the logits of the byte that follows each.
struct Transformer : nn::Module<Transformer> {
  Transformer(int width, int context) : bytes(256, width), positions(context, width) {
    for (int i = 0; i < depth; ++i) layers.add(Block(width));
    layers.add(nn::LayerNorm(width));
    layers.add(nn::Dense(width, 256));
  }

  tg::Tensor operator()(const tg::Tensor& text, nn::Mode mode = nn::inference) const {
    return layers(bytes(text) + positions(tg::arange(text.shape()[1], tg::int64)), mode);
  }

  void members(nn::Members& visit) {
    visit("bytes", bytes);
    visit("positions", positions);
    visit("layers", layers);
  }

  nn::Embedding bytes, positions;
  nn::Sequential layers;
};

}  // namespace characters

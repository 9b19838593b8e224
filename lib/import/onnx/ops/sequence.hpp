// ONNX's sequences. An optional needs no object of its own: it is its element, or `Absent`.
#pragma once

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "import/graph/value.hpp"

namespace tapegrad::importer::onnx {

/// Tensors of one dtype, in any shapes.
struct Sequence : Object {
  static constexpr std::string_view description = "a sequence of tensors";
  static constexpr std::size_t longest = std::size_t{1} << 24;

  Sequence() = default;
  explicit Sequence(std::vector<Tensor> tensors) : elements(std::move(tensors)) {}

  std::vector<Tensor> elements;
};

}  // namespace tapegrad::importer::onnx

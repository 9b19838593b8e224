// The rectangular parts in which a large variable is saved and restored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/core/shape.hpp>

namespace tapegrad::importer::tensorflow {

/// A part of a tensor: where it starts along each axis, and its lengths.
struct Box {
  Shape start;
  Shape shape;

  static Box whole(const Shape& shape) { return {std::vector<int>(shape.size()), shape}; }
  friend bool operator==(const Box&, const Box&) = default;
};

/// A part of a variable, and the key under which a checkpoint has its elements.
struct Slice {
  Box box;
  std::string key;
};

/// A `TensorSliceProto` of the variable `name`, unless it does not fit in `shape`.
std::optional<Slice> parse_slice(std::string_view message, std::string_view name, const Shape& shape);

/// The part that a text such as "10 4 0,5:-" names, unless it is not a part of `shape`.
std::optional<Box> parse_part(std::string_view text, const Shape& shape);

/// What both boxes have, unless that is nothing.
std::optional<Box> overlap(const Box& a, const Box& b);

/// Whether each element of `whole`, and no other, is in exactly one of `pieces`.
bool tiles(std::span<const Box> pieces, const Box& whole);

/// Copies `piece` between the row-major elements of two boxes that contain it.
void copy_box(const Box& piece, const Box& from, const std::byte* source, const Box& to, std::byte* destination,
              std::size_t element_size);

}  // namespace tapegrad::importer::tensorflow

// The usual answers to `OpDefinition::output_axis`: where an axis of an input lands in the outputs. They prove that the
// rows of a batch stay apart, so an op that mixes along an axis, or treats its entries by position, says `mixes`.
#pragma once

#include <cstddef>

#include <tapegrad/dispatch/op.hpp>

#include "core/shapes.hpp"

namespace tapegrad::detail {

inline constexpr int mixes = -1;
/// The answer of a reshape: the elements keep their row-major order, whatever becomes of the axis.
inline constexpr int keeps_order = -2;

/// For an op that broadcasts, which aligns the last axes.
inline int broadcast_axis(const OpCall& call, std::size_t input, int axis) {
  return axis + rank_of(call.output_shape()) - rank_of(call.input_shape(input));
}

/// For an op that works along the last `Count` axes of each input, and leaves those before them in place.
template <int Count>
int leading_axis(const OpCall& call, std::size_t input, int axis) {
  return axis < rank_of(call.input_shape(input)) - Count ? axis : mixes;
}

/// For an op on a batch of images or sequences.
inline int first_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) { return axis == 0 ? 0 : mixes; }

/// For an op that changes the length of each axis that it works along, as padding does.
inline int axis_if_as_long(const OpCall& call, std::size_t input, int axis) {
  return call.output_shape()[axis] == call.input_shape(input)[axis] ? axis : mixes;
}

/// For an op that works `along` one axis, which it keeps.
inline int axis_unless(int along, int axis) { return axis == along ? mixes : axis; }

/// The same if it removes that axis.
inline int axis_without(int along, int axis) { return axis == along ? mixes : axis < along ? axis : axis - 1; }

}  // namespace tapegrad::detail

// Where the rows of a batch lie in a tensor, and where an op takes them. Every proof of independent rows rests on this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <tapegrad/dispatch/op.hpp>

namespace tapegrad::detail {

/// Element i of a tensor, in row-major order, depends on row `i / stride % rows` of a batch and on no other. So x of
/// shape [rows, 4, 5] has a stride of 20, as has any reshape of it, and its transpose [4, rows, 5] one of 5.
struct RowLayout {
  std::int64_t stride = 0;

  /// That of a tensor which depends on no row, and that of one which nothing is known of.
  static constexpr RowLayout none() { return {}; }
  static constexpr RowLayout mixed() { return {-1}; }
  /// That of a tensor of `shape` whose `axis` is cut into `rows` equal parts, one for each row.
  static RowLayout along(int axis, const Shape& shape, std::int64_t rows);

  /// The axis of `shape` that holds the rows, or `mixes` if they straddle several.
  int axis_in(const Shape& shape, std::int64_t rows) const;

  bool operator==(const RowLayout&) const = default;
};

/// The layout of a tensor whose elements depend on those of two others at the same places.
RowLayout merged(RowLayout a, RowLayout b);

/// Whether `op` says where it takes each axis.
inline bool has_axis_rule(const OpDefinition& op) { return op.elementwise || op.output_axis != nullptr; }

/// What the rule of the op of `call`, which has one, says of an axis of an input.
int landing_axis(const OpCall& call, std::size_t input, int axis);

/// The layout of an output of `call`, from one for each input. There are at least two `rows`.
RowLayout output_layout(const OpCall& call, std::size_t output, std::span<const RowLayout> inputs, std::int64_t rows);

}  // namespace tapegrad::detail

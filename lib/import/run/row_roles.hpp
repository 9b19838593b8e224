// What the ops that a node runs cannot show: whether it would run the same ops on any other number of rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "import/graph/graph.hpp"

namespace tapegrad::importer {

/// How a node may take tensors that have a part for each row.
enum class OnRows : std::uint8_t {
  unknown,   // it may treat a row by its number, as a band matrix does, or have a limit on them
  same_ops,  // it runs the same ops for any number of rows
  clamps,    // so does a slice, but x[:2000] is all of a short x
  resizes,   // so does a resize, unless it leaves the shape alone, as a scale of 1.2 does for 2 rows
  fills,     // it may repeat something fixed for each row
  measures,  // it gives lengths
};

/// What a node may do with integers that count the rows.
enum class OnCounts : std::uint8_t {
  unknown,
  picks,     // it moves or multiplies the elements of its first input
  joins,     // the same for all its inputs
  compares,  // its result is fixed, or a count, if its two inputs keep their ratio
  divides,   // its result is so if there is no remainder
};

struct RowRole {
  OnRows on_rows = OnRows::unknown;
  OnCounts on_counts = OnCounts::unknown;
  /// The input that gives the lengths of its result, and so may count the rows.
  std::optional<std::size_t> shape_input = {};
};

/// A flag by which a parser says that a node is `OnRows::same_ops`, or is not, whatever its op is called.
inline constexpr std::string_view same_ops_attribute = "#same_ops";

/// That of a node of any format.
RowRole row_role_of(const Node& node);

}  // namespace tapegrad::importer

// Writing rows of updates into a table, to which every scatter op comes down.
#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::importer {

/// `shape` with `lengths` in place of the axes in [first, last).
Shape spliced(const Shape& shape, int first, int last, const Shape& lengths);

/// `x` with one axis for its first `count`.
Tensor as_rows(const Tensor& x, int count);

/// How a table takes in rows of updates at a vector of int64 positions, which count from 0 and may repeat.
using Combine = Tensor (*)(const Tensor& table, const Tensor& positions, const Tensor& updates);

/// For each of `positions` in a table of `length` rows, the index of the last one that is equal to it. An update for
/// each group belongs there, since `put` keeps the last.
Tensor last_of_each_row(const Tensor& positions, std::int64_t length);

/// The last update stays.
Tensor replaced(const Tensor& table, const Tensor& positions, const Tensor& updates);
Tensor added(const Tensor& table, const Tensor& positions, const Tensor& updates);
Tensor multiplied(const Tensor& table, const Tensor& positions, const Tensor& updates);
/// The least, or the greatest, of an element and its updates. Ties share the gradient.
Tensor lowered(const Tensor& table, const Tensor& positions, const Tensor& updates);
Tensor raised(const Tensor& table, const Tensor& positions, const Tensor& updates);

}  // namespace tapegrad::importer

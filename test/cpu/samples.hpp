// Inputs for kernels in every layout, and the checks of their results. Samples are built without any kernel but the
// plain copy from the host, so that what they expect does not depend on the code under test.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace tapegrad::testing {

enum class Layout : std::uint8_t {
  contiguous,
  transposed,      // the last two axes are exchanged in memory
  column_major,    // all of them are reversed
  padded,          // rows are longer in memory, and misaligned
  strided,         // every second element
  reversed,        // every stride is negative
  repeated_first,  // broadcast along the first axis
  repeated_last,   // broadcast along the last
};

inline constexpr std::array layouts{Layout::contiguous,     Layout::transposed,   Layout::column_major,
                                    Layout::padded,         Layout::strided,      Layout::reversed,
                                    Layout::repeated_first, Layout::repeated_last};
inline constexpr std::array floating_dtypes{float32, float64};
inline constexpr std::array number_dtypes{float32, float64, int32, int64, uint8};
inline constexpr std::array all_dtypes{float32, float64, int32, int64, uint8, boolean};

/// A tensor, and its elements in row-major order.
struct Sample {
  Tensor tensor;
  std::vector<double> values;
};

/// Floating numbers from -1 to 1, integers from -100 to 100, bytes or booleans. The arguments decide which.
Sample sample(const Shape& shape, DType dtype, Layout layout = Layout::contiguous, std::uint64_t seed = 0);

/// For each element of the shape `to`, in row-major order, which one of the shape `from` is broadcast there.
std::vector<std::int64_t> broadcast_positions(const Shape& from, const Shape& to);

/// The distance from 1 to the next number of `dtype`, or 0 if it is not floating.
double epsilon_of(DType dtype);

/// `value` rounded to a floating dtype, or an integer `value` wrapped into any other.
double held_as(DType dtype, long double value);

/// The result of `compute`, once checked to have the same bits on 1, 2 and 3 threads.
Tensor on_any_threads(const std::function<Tensor()>& compute);

/// Checks that each element of `actual` is within its own bound of the expected one.
void check_within(const Tensor& actual, const std::vector<long double>& expected, const std::vector<double>& bounds);

}  // namespace tapegrad::testing

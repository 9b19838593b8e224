#include "samples.hpp"

#include <cstring>
#include <limits>
#include <numeric>
#include <random>

#include "catch.hpp"
#include "core/block.hpp"

namespace tapegrad::testing {
namespace {

using detail::Strides;

struct Placement {
  Strides strides{};
  std::int64_t offset = 0;
  std::int64_t extent = 1;
};

Placement place(const Shape& shape, Layout layout) {
  const std::size_t rank = shape.size();
  std::vector<std::size_t> fastest_first(rank);
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (layout == Layout::transposed && rank >= 2) std::swap(fastest_first[0], fastest_first[1]);
  if (layout == Layout::column_major) std::ranges::reverse(fastest_first);

  Placement result{.extent = layout == Layout::strided ? 2 : 1};
  for (const std::size_t axis : fastest_first) {
    const bool last = axis + 1 == rank;
    if ((layout == Layout::repeated_first && axis == 0) || (layout == Layout::repeated_last && last)) continue;
    result.strides[axis] = layout == Layout::reversed ? -result.extent : result.extent;
    result.extent *= shape[axis] + (layout == Layout::padded && last ? 3 : 0);
  }
  if (layout == Layout::padded && rank > 0) result.offset = 1;
  if (layout == Layout::reversed) result.offset = result.extent - 1;
  return result;
}

std::vector<std::int64_t> positions(const Shape& shape, const Strides& strides, std::int64_t offset) {
  std::vector<std::int64_t> result{offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t length = shape[axis], stride = strides[axis];
    std::vector<std::int64_t> longer(result.size() * length);
    std::int64_t* next = longer.data();
    for (const std::int64_t start : result) {
      for (std::int64_t step = 0; step < length; ++step) *next++ = start + step * stride;
    }
    result = std::move(longer);
  }
  return result;
}

// `unit` is from 0 to 1.
double spread(DType dtype, double unit) {
  if (dtype == float64) return 2 * unit - 1;
  if (dtype == float32) return static_cast<float>(2 * unit - 1);
  if (dtype == boolean) return unit < 0.5 ? 0 : 1;
  return dtype == uint8 ? std::floor(256 * unit) : std::floor(201 * unit) - 100;
}

bool have_same_bits(const Tensor& a, const Tensor& b) {
  const std::vector<double> first = a.to_vector<double>(), second = b.to_vector<double>();
  return a.shape() == b.shape() &&
         (first.empty() || std::memcmp(first.data(), second.data(), first.size() * sizeof(double)) == 0);
}

}  // namespace

Sample sample(const Shape& shape, DType dtype, Layout layout, std::uint64_t seed) {
  const Placement placement = place(shape, layout);
  std::minstd_rand engine(1'000'003 * (seed + 1) + placement.extent);
  std::vector<double> memory(placement.extent);
  for (double& value : memory) value = spread(dtype, static_cast<double>(engine()) / std::minstd_rand::modulus);

  Sample result{detail::make_view(tensor(memory, dtype), shape, placement.strides, placement.offset), {}};
  result.values.resize(result.tensor.size());
  double* next = result.values.data();
  for (const std::int64_t at : positions(shape, placement.strides, placement.offset)) *next++ = memory[at];
  return result;
}

std::vector<std::int64_t> broadcast_positions(const Shape& from, const Shape& to) {
  Strides strides{};
  std::int64_t stride = 1;
  for (std::size_t axis = from.size(); axis-- > 0; stride *= from[axis]) {
    strides[to.size() - from.size() + axis] = from[axis] == 1 ? 0 : stride;
  }
  return positions(to, strides, 0);
}

double epsilon_of(DType dtype) {
  if (dtype == float32) return std::numeric_limits<float>::epsilon();
  return dtype == float64 ? std::numeric_limits<double>::epsilon() : 0;
}

double held_as(DType dtype, long double value) {
  if (dtype == float32) return static_cast<float>(value);
  if (dtype == uint8) return static_cast<std::uint8_t>(static_cast<std::int64_t>(value));
  if (dtype == int32) return static_cast<std::int32_t>(static_cast<std::int64_t>(value));
  if (dtype == boolean) return value != 0 ? 1 : 0;
  return static_cast<double>(value);
}

Tensor on_any_threads(const std::function<Tensor()>& compute) {
  const int usual = num_threads();
  // All three stay alive, so that none is handed a buffer that already holds the answer.
  std::array<Tensor, 3> results;
  for (int threads = 1; threads <= 3; ++threads) {
    set_num_threads(threads);
    results.at(threads - 1) = compute();
  }
  set_num_threads(1);
  CHECK(have_same_bits(results[0], results[1]));
  CHECK(have_same_bits(results[0], results[2]));
  set_num_threads(usual);
  return results[0];
}

void check_within(const Tensor& actual, const std::vector<long double>& expected, const std::vector<double>& bounds) {
  const std::vector<double> values = actual.to_vector<double>();
  REQUIRE(values.size() == expected.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i] - expected[i]) <= bounds[i]) continue;
    FAIL_CHECK("element " << i << " is " << values[i] << ", not within " << bounds[i] << " of " << expected[i]);
    return;
  }
}

}  // namespace tapegrad::testing

// Elements become int64 keys in the same order, so that each algorithm is compiled once and never meets a NaN.
#include "launch/order.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "core/block.hpp"
#include "core/fail.hpp"
#include "launch/copy.hpp"
#include "launch/host_fallback.hpp"

namespace tapegrad::kernel {
namespace {

using Integers = std::span<std::int64_t>;

constexpr std::int64_t nan_key = std::numeric_limits<std::int64_t>::max();

Integers integers_of(const Tensor& x) { return {detail::data_of<std::int64_t>(x), static_cast<std::size_t>(x.size())}; }

// Both zeros have one key.
std::int64_t key_of(double value) {
  if (std::isnan(value)) return nan_key;
  const auto magnitude = std::bit_cast<std::int64_t>(std::abs(value));
  return value < 0 ? -magnitude : magnitude;
}

// A new host tensor of keys, in the shape of `x`.
Tensor keys_of(std::string_view op, const Tensor& x, bool descending = false) {
  const Tensor host = through_host(op, x);
  if (!is_floating(x.dtype())) {
    Tensor keys = copy(op, host, int64);
    if (descending) std::ranges::for_each(integers_of(keys), [](std::int64_t& key) { key = ~key; });
    return keys;
  }
  Tensor keys = detail::allocate_on_host(op, x.shape(), int64);
  const auto convert = [&](const auto* values) {
    for (std::int64_t& key : integers_of(keys)) key = key_of(descending ? -*values++ : *values++);
  };
  x.dtype() == float32 ? convert(detail::data_of<float>(host)) : convert(detail::data_of<double>(host));
  return keys;
}

bool is_nan_key(std::int64_t key, DType dtype) { return key == nan_key && is_floating(dtype); }

struct Entry {
  std::int64_t key, index;

  bool operator<(const Entry& other) const { return key != other.key ? key < other.key : index < other.index; }
};

// Puts one row after another in order, in the same memory.
class Sorter {
 public:
  Sorter(std::string_view op, std::int64_t length)
      : memory_(detail::allocate_on_host(op, {length, 2}, int64)), length_(length) {}

  std::span<const Entry> first(std::int64_t count, const std::int64_t* keys) {
    auto* entries = detail::data_of<Entry>(memory_);
    for (std::int64_t i = 0; i < length_; ++i) entries[i] = {keys[i], i};
    // A small heap turns most elements away with one comparison.
    if (count < length_ / 64) {
      std::partial_sort(entries, entries + count, entries + length_);
    } else {
      std::nth_element(entries, entries + count, entries + length_);
      std::sort(entries, entries + count);
    }
    return {entries, static_cast<std::size_t>(count)};
  }

 private:
  Tensor memory_;
  std::int64_t length_;
};

}  // namespace

Tensor first_in_order(std::string_view op, const Tensor& x, std::int64_t count, bool descending) {
  const Tensor indices = detail::allocate_on_host(op, detail::with_length(x.shape(), x.rank() - 1, count), int64);
  if (indices.size() > 0) {
    const Tensor keys = keys_of(op, x, descending);
    const std::int64_t length = x.shape()[-1];
    Sorter sorter(op, length);
    auto* next = detail::data_of<std::int64_t>(indices);
    for (std::int64_t start = 0; start < x.size(); start += length) {
      for (const Entry& entry : sorter.first(count, integers_of(keys).data() + start)) *next++ = entry.index;
    }
  }
  return on_device(op, indices, x.device());
}

Tensor insertion_points(std::string_view op, const Tensor& sorted, const Tensor& values, bool right) {
  if (sorted.size() == 0 || values.size() == 0) return filled(op, values.shape(), 0, int64, values.device());
  const Tensor table = keys_of(op, sorted);
  const Tensor places = keys_of(op, values);
  const std::int64_t length = sorted.shape()[-1];
  const std::int64_t per_row = values.size() / (sorted.size() / length);
  const auto* row = detail::data_of<std::int64_t>(table);
  auto* key = detail::data_of<std::int64_t>(places);
  for (std::int64_t done = 0; done < values.size(); done += per_row, row += length) {
    if (const auto* stray = std::is_sorted_until(row, row + length); stray != row + length) {
      detail::fail<ValueError>(op, "a row of ", sorted, " is out of order at index ", stray - row, ". Sort it first.");
    }
    for (const std::int64_t* end = key + per_row; key != end; ++key) {
      *key = (right ? std::upper_bound(row, row + length, *key) : std::lower_bound(row, row + length, *key)) - row;
    }
  }
  return on_device(op, places, values.device());
}

Tensor membership(std::string_view op, const Tensor& x, const Tensor& candidates) {
  const Tensor table = keys_of(op, candidates);
  const Tensor keys = keys_of(op, x);
  const Tensor found = detail::allocate_on_host(op, x.shape(), boolean);
  const Integers known = integers_of(table);
  std::ranges::sort(known);
  std::ranges::transform(integers_of(keys), detail::data_of<bool>(found), [&](std::int64_t key) {
    return !is_nan_key(key, x.dtype()) && std::ranges::binary_search(known, key);
  });
  return on_device(op, found, x.device());
}

std::array<Tensor, 3> group_equals(std::string_view op, const Tensor& x) {
  const Tensor keys = keys_of(op, x);
  Sorter sorter(op, x.size());
  const std::span<const Entry> entries = sorter.first(x.size(), detail::data_of<std::int64_t>(keys));
  const auto starts_group = [&](const Entry& entry) {
    return &entry == entries.data() || entry.key != (&entry - 1)->key || is_nan_key(entry.key, x.dtype());
  };

  const Shape each_group{std::ranges::count_if(entries, starts_group)};
  const Tensor firsts = detail::allocate_on_host(op, each_group, int64);
  const Tensor groups = detail::allocate_on_host(op, x.shape(), int64);
  const Tensor sizes = filled(op, each_group, 0, int64, Device::cpu());
  std::int64_t group = -1;
  for (const Entry& entry : entries) {
    if (starts_group(entry)) detail::data_of<std::int64_t>(firsts)[++group] = entry.index;
    detail::data_of<std::int64_t>(groups)[entry.index] = group;
    ++detail::data_of<std::int64_t>(sizes)[group];
  }
  return {on_device(op, firsts, x.device()), on_device(op, groups, x.device()), on_device(op, sizes, x.device())};
}

}  // namespace tapegrad::kernel

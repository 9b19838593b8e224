// The primitives under every op that takes a tensor of indices. They trust their positions, which `checked_positions`
// and `make_positions` make.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "core/block.hpp"
#include "launch/copy.hpp"
#include "launch/gather.hpp"

namespace tapegrad::detail {

/// What positions name: whole slices along `axis`, as for `take`, or one element each, as for `take_along_axis`.
struct Lookup {
  int axis = 0;
  bool per_element = false;
  int axis_count = 1;  // slices may be counted along several axes from `axis` on, in row-major order

  /// The shape of what `positions` pick from a table.
  Shape picked_shape(const Shape& table, const Shape& positions) const;
  /// Where an axis of a table lands in what is picked, and the reverse. Along the axes that positions name, it `mixes`.
  int picked_axis(int of_table, int position_rank) const;
  int table_axis(int of_picked, int position_rank) const;
  kernel::Picking picking(const Shape& table, const Shape& positions) const;

  bool operator==(const Lookup&) const = default;
};

/// The elements of a contiguous int64 tensor on the host.
inline std::span<std::int64_t> integers_of(const Tensor& host) {
  return {data_of<std::int64_t>(host), static_cast<std::size_t>(host.size())};
}

/// An integer tensor as contiguous int64 on the host. It may share the memory of `x`.
inline Tensor integers_on_host(std::string_view op, const Tensor& x) {
  return kernel::on_device(op, kernel::contiguous(op, x, int64), Device::cpu());
}

/// Positions of `shape` on `device`, which `fill` writes to a span.
Tensor make_positions(std::string_view op, const Shape& shape, Device device, const auto& fill) {
  const Tensor host = allocate_on_host(op, shape, int64);
  fill(integers_of(host));
  return kernel::on_device(op, host, device);
}

/// `index` along `axis` of a table, counted from 0.
std::int64_t checked_position(std::string_view op, std::int64_t index, DType dtype, const Shape& table, int axis);

/// `indices` along `axis` of `table`, counted from 0.
Tensor checked_positions(std::string_view op, const Tensor& indices, const Tensor& table, int axis);

/// For an export, which has no checks. A position outside [0, length) goes so far out that the lookup fails, even once
/// it is combined with others.
Tensor in_range_or_far_out(const Tensor& positions, std::int64_t length);

/// The `positions` of each example, along their first axis, as places in the examples' tables of `length` end to end.
Tensor offset_by_example(const Tensor& positions, std::int64_t length);

/// What `positions` name in `table`. Its gradient is sparse.
Tensor gather(const Tensor& table, const Tensor& positions, Lookup lookup = {});

/// The transpose of `gather`: zeros of `shape`, with `values` added at `positions`. It is sparse.
Tensor ungather(const Tensor& values, const Tensor& positions, const Shape& shape, Lookup lookup = {});

/// `table` with `values` in place of what `positions` name. Of those for one element, the last stays.
Tensor overwrite(const Tensor& table, const Tensor& positions, const Tensor& values, Lookup lookup = {});

}  // namespace tapegrad::detail

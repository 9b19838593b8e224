#include <tapegrad/ops/joining.hpp>

#include <algorithm>

#include "core/memory_errors.hpp"
#include "launch/allocate.hpp"
#include "launch/copy.hpp"
#include "launch/deferred/access.hpp"
#include "launch/deferred/sparse.hpp"
#include "launch/layout.hpp"
#include "ops/new_axes.hpp"
#include "ops/op.hpp"
#include "ops/slice_axis.hpp"
#include "ops/stacking.hpp"

namespace tapegrad {
namespace {

using detail::fail;

struct Concatenate : builtin::Linear<Concatenate> {
  static constexpr std::string_view name = "concatenate";
  int axis;

  auto settings() const { return axis; }

  Tensor compute(std::span<const Tensor> parts) const {
    Shape shape = detail::with_length(parts[0].shape(), axis, 0);
    for (const Tensor& part : parts) {
      if (__builtin_add_overflow(shape[axis], part.shape()[axis], &shape[axis])) {
        fail<ShapeError>(name, "the joined length of axis ", axis, " overflows a 64-bit count.");
      }
    }
    Tensor joined = kernel::allocate(name, shape, parts[0]);
    const detail::Strides strides = detail::row_major_strides(shape);
    std::int64_t offset = 0;
    for (const Tensor& part : parts) {
      kernel::copy_into(detail::make_view(joined, part.shape(), strides, offset), part);
      offset += part.shape()[axis] * strides[static_cast<std::size_t>(axis)];
    }
    return joined;
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    std::int64_t start = 0;
    for (std::size_t part = 0; part < gradients.size(); ++part) {
      const std::int64_t stop = start + call.input_shape(part)[axis];
      if (call.wants(part)) gradients[part] = detail::slice_axis(cotangents[0], axis, range(start, stop));
      start = stop;
    }
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return detail::axis_unless(axis, other);
  }
  void batched(const BatchedCall& call) const {
    const Concatenate op{{}, axis + 1};
    detail::run_on_batch(call, &op);
  }
};

// The strides of what is left of a tensor at one index along `axis`.
detail::Strides without_axis(detail::Strides strides, int axis) {
  std::shift_left(strides.begin() + axis, strides.end(), 1);
  return strides;
}

// Gives zeros to the parts that have no cotangent.
std::span<const Tensor> completed(const OpCall& call, std::span<Tensor> cotangents) {
  const Tensor known = *std::ranges::find_if(cotangents, &Tensor::defined);
  for (std::size_t part = 0; part < cotangents.size(); ++part) {
    if (cotangents[part].defined()) continue;
    cotangents[part] = kernel::repeated(call.name(), call.output_shape(part), 0, known.dtype(), known.device());
  }
  return cotangents;
}

// Whether the parts' cotangents hold so little of the whole that its gradient is better left sparse.
bool are_sparse(const OpCall& call, std::span<const Tensor> cotangents) {
  if (detail::is_exporting()) return false;
  std::int64_t dense = 0;
  for (const Tensor& part : cotangents) {
    if (!part.defined() || kernel::has_few_pieces(part)) continue;
    if (!part.device().is_cpu()) return false;
    dense += part.size();
  }
  return kernel::are_few(dense, detail::size_of(call.input_shape()));
}

// Adds to the gradient of a whole that of its part at `index` along `axis`, if that has a cotangent.
void add_part(Tensor& gradient, const Tensor& cotangent, const Shape& whole, int axis, const SliceIndex& index) {
  if (cotangent.defined()) detail::accumulate(gradient, detail::unslice_axis(cotangent, whole, axis, index));
}

struct Split : builtin::Linear<Split> {
  static constexpr std::string_view name = "split";
  int axis;
  detail::pool::Vector<std::int64_t> sizes;

  auto settings() const { return axis; }

  std::vector<Tensor> compute(const Tensor& x) const {
    const kernel::Viewer whole(x);
    const detail::Strides& strides = whole.strides();
    std::vector<Tensor> parts;
    parts.reserve(sizes.size());
    std::int64_t offset = 0;
    for (const std::int64_t size : sizes) {
      parts.push_back(whole.view(detail::with_length(x.shape(), axis, size), strides, offset));
      offset += size * strides[static_cast<std::size_t>(axis)];
    }
    return parts;
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    if (!are_sparse(call, cotangents)) {
      gradients[0] = run_op(Concatenate{{}, axis}, completed(call, cotangents));
      return;
    }
    std::int64_t start = 0;
    for (std::size_t part = 0; part < sizes.size(); start += sizes[part++]) {
      add_part(gradients[0], cotangents[part], call.input_shape(), axis, range(start, start + sizes[part]));
    }
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return detail::axis_unless(axis, other);
  }
  void batched(const BatchedCall& call) const {
    const Split op{{}, axis + 1, sizes};
    detail::run_on_batch(call, &op);
  }

  bool operator==(const Split&) const = default;
};

struct Stack : builtin::Linear<Stack> {
  static constexpr std::string_view name = "stack";
  int axis;
  std::optional<detail::Strides> layout = {};  // of the result, unless that is the usual one

  auto settings() const { return axis; }

  Tensor compute(std::span<const Tensor> parts) const {
    Tensor joined = kernel::allocate(name, detail::with_axis(parts[0].shape(), axis, std::ssize(parts)), parts[0]);
    if (layout) joined = detail::make_view(joined, joined.shape(), *layout);
    const detail::Strides strides = detail::strides_of(joined);
    std::int64_t offset = 0;
    for (const Tensor& part : parts) {
      kernel::copy_into(detail::make_view(joined, part.shape(), without_axis(strides, axis), offset), part);
      offset += strides[static_cast<std::size_t>(axis)];
    }
    return joined;
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    std::vector<Tensor> parts = unstack(cotangents[0], axis);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      if (call.wants(part)) gradients[part] = std::move(parts[part]);
    }
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return other < axis ? other : other + 1;
  }
  void batched(const BatchedCall& call) const {
    const Stack op{{}, axis + 1};
    detail::run_on_batch(call, &op);
  }

  bool operator==(const Stack&) const = default;
};

struct Unstack : builtin::Linear<Unstack> {
  static constexpr std::string_view name = "unstack";
  int axis;
  /// That of a transposed input, which its gradient gets too, so that transposing it back copies nothing.
  std::optional<detail::Strides> layout;

  auto settings() const { return axis; }

  std::vector<Tensor> compute(const Tensor& x) const {
    const kernel::Viewer whole(x);
    const detail::Strides& strides = whole.strides();
    const Shape shape = detail::without_axis(x.shape(), axis);
    std::vector<Tensor> parts(static_cast<std::size_t>(x.shape()[axis]));
    std::int64_t offset = 0;
    for (Tensor& part : parts) {
      part = whole.view(shape, without_axis(strides, axis), offset);
      offset += strides[static_cast<std::size_t>(axis)];
    }
    return parts;
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    if (!are_sparse(call, cotangents)) {
      gradients[0] = run_op(Stack{{}, axis, layout}, completed(call, cotangents));
      return;
    }
    for (std::size_t part = 0; part < cotangents.size(); ++part) {
      add_part(gradients[0], cotangents[part], call.input_shape(), axis, static_cast<std::int64_t>(part));
    }
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return detail::axis_without(axis, other);
  }
  void batched(const BatchedCall& call) const {
    const Unstack op{{}, axis + 1, std::nullopt};
    detail::run_on_batch(call, &op);
  }

  bool operator==(const Unstack&) const = default;
};

// An empty or broadcast tensor can have far more parts than memory has room for views.
void check_part_count(std::string_view op, std::int64_t count) {
  constexpr std::int64_t most = 1 << 26;
  if (count > most) fail<ValueError>(op, "gives at most ", most, " parts, not ", count, ". Take them with slice.");
}

}  // namespace

Tensor concatenate(const std::vector<Tensor>& parts, Axis axis) {
  if (parts.empty()) fail<ValueError>("concatenate", "the list of tensors is empty.");
  const int along = detail::checked_axis("concatenate", parts[0], axis);
  for (const Tensor& part : parts) {
    detail::check_same_dtype("concatenate", parts[0], part);
    if (part.rank() != parts[0].rank() ||
        detail::with_length(part.shape(), along, parts[0].shape()[along]) != parts[0].shape()) {
      fail<ShapeError>("concatenate", "shapes may differ only along axis ", along, ", but part 0 is ", parts[0],
                       " and part ", &part - parts.data(), " is ", part, ".");
    }
  }
  return detail::concatenate_alike(parts, along);
}

Tensor detail::concatenate_alike(std::span<const Tensor> parts, int axis) {
  return run_op(Concatenate{{}, axis}, parts);
}

Tensor stack(const std::vector<Tensor>& parts, Axis axis) {
  if (parts.empty()) fail<ValueError>("stack", "the list of tensors is empty.");
  const auto along = static_cast<int>(*detail::checked_new_axes("stack", parts[0], axis).list().begin());
  for (const Tensor& part : parts) {
    detail::check_same_dtype("stack", parts[0], part);
    if (part.shape() != parts[0].shape()) {
      fail<ShapeError>("stack", "shapes differ: part 0 is ", parts[0], " and part ", &part - parts.data(), " is ", part,
                       ". Use broadcast_arrays or concatenate.");
    }
  }
  return detail::stack_alike(parts, along);
}

Tensor detail::stack_alike(std::span<const Tensor> parts, int axis) { return run_op(Stack{{}, axis}, parts); }

std::vector<Tensor> unstack(const Tensor& x, Axis axis) {
  const int along = detail::checked_axis("unstack", x, axis);
  if (x.shape()[along] == 0) return {};
  check_part_count("unstack", x.shape()[along]);
  return run_op(Unstack{{}, along, kernel::permutation_of(x) ? std::optional(detail::strides_of(x)) : std::nullopt}, x);
}

std::vector<Tensor> split(const Tensor& x, std::int64_t count, Axis axis) {
  Split op{{}, detail::checked_axis("split", x, axis), {}};
  if (count < 1) fail<ValueError>("split", "the count of parts must be positive, not ", count, ".");
  const std::int64_t length = x.shape()[op.axis];
  if (length % count != 0) {
    fail<ShapeError>("split", "axis ", op.axis, " of ", x, " does not divide into ", count,
                     " equal parts. Give a list of sizes.");
  }
  check_part_count("split", count);
  return detail::with_memory_errors("split", "its parts", [&] {
    op.sizes.assign(static_cast<std::size_t>(count), length / count);
    return run_op(op, x);
  });
}

std::vector<Tensor> split_with_sizes(const Tensor& x, const std::vector<std::int64_t>& sizes, Axis axis) {
  constexpr std::string_view name = "split_with_sizes";
  Split op{{}, detail::checked_axis(name, x, axis), {sizes.begin(), sizes.end()}};
  if (sizes.empty()) fail<ValueError>(name, "the list of sizes is empty.");
  std::int64_t* open = nullptr;
  std::int64_t total = 0;
  for (std::int64_t& size : op.sizes) {
    if (size == -1 && !open) {
      open = &size;
    } else if (size < 0) {
      fail<ValueError>(name, "the size ", size, " is negative, and only one may be -1.");
    } else if (__builtin_add_overflow(total, size, &total)) {
      fail<ShapeError>(name, "the sum of the sizes overflows a 64-bit count.");
    }
  }
  const std::int64_t rest = x.shape()[op.axis] - total;
  if (open ? rest < 0 : rest != 0) {
    fail<ShapeError>(name, "the sizes add up to ", total, ", which is not the length of axis ", op.axis, " of ", x,
                     ".");
  }
  if (open) *open = rest;
  return run_op(op, x);
}

detail::OpList detail::joining_ops() { return list_ops<Concatenate, Split, Stack, Unstack>(); }

}  // namespace tapegrad

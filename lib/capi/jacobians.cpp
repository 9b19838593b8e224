#include "capi/jacobians.hpp"

#include <algorithm>
#include <cstring>

#include <tapegrad/io/detail/host_array.hpp>
#include <tapegrad/ops/factories.hpp>

#include "capi/status.hpp"

namespace tapegrad::capi {
namespace {

detail::HostArray writable_zeros(const Shape& shape, DType dtype) {
  detail::HostArray array = detail::allocate_host_array("jacobian", shape, dtype);
  const auto size = static_cast<std::size_t>(array.owner.size());
  if (size > 0) std::memset(array.first, 0, size * item_size(dtype));
  return array;
}

// Zeros like `x`, but for a one at `index` in each row.
Tensor unit_rows(const Tensor& x, std::int64_t row_size, std::int64_t index) {
  detail::HostArray array = writable_zeros(x.shape(), x.dtype());
  for (std::int64_t at = index; at < x.size(); at += row_size) {
    if (x.dtype() == float32) {
      static_cast<float*>(array.first)[at] = 1;
    } else {
      static_cast<double*>(array.first)[at] = 1;
    }
  }
  return std::move(array.owner);
}

}  // namespace

void check_differentiable(const Tensor& value, const TensorSpec& spec) {
  if (is_floating(value.dtype())) return;
  refuse(TAPEGRAD_ERROR_DTYPE,
         {"\"", spec.name, "\" is ", value.dtype(), ", which has no derivatives. Leave its entry out."});
}

Jacobians::Jacobians(Call& call, std::size_t rows, const char* what, std::span<const TensorSpec> targets,
                     const tapegrad_buffer* buffers)
    : call_(call),
      rows_(detail::saturated(rows)),
      what_(what),
      targets_(targets),
      input_count_(call.inputs().size()),
      buffers_(buffers) {}

bool Jacobians::wants_target(std::size_t target) const {
  for (std::size_t input = 0; input < input_count_; ++input) {
    if (wanted(buffers_, target * input_count_ + input)) return true;
  }
  return false;
}

bool Jacobians::wants_input(std::size_t input) const {
  for (std::size_t target = 0; target < targets_.size(); ++target) {
    if (wanted(buffers_, target * input_count_ + input)) return true;
  }
  return false;
}

void Jacobians::watch_inputs(GradientTape& tape) const {
  for (std::size_t input = 0; input < input_count_; ++input) {
    if (!wants_input(input)) continue;
    check_differentiable(call_.inputs()[input], call_.model().inputs[input]);
    tape.watch(call_.inputs()[input]);
  }
}

Role Jacobians::role_at(std::size_t place) const {
  return {what_, targets_[place / input_count_], &call_.model().inputs[place % input_count_]};
}

std::int64_t Jacobians::row_size(const Tensor& x) const { return rows_ > 1 ? x.size() / rows_ : x.size(); }

std::int64_t Jacobians::passes_for(const Side& side) const {
  std::int64_t passes = 0;
  for (const Tensor& x : side.tensors) passes += row_size(x);
  return passes;
}

void Jacobians::check(const Tensors& targets) const {
  const auto check_rows = [this](const Tensor& x, const TensorSpec& spec) {
    if (rows_ == 1 || (x.rank() > 0 && x.shape()[0] == rows_)) return;
    refuse(TAPEGRAD_ERROR_SHAPE, {"rows is ", rows_, ", but \"", spec.name, "\" has the shape ", x.shape(),
                                  ". It must be the size of the first axis, or 1 to take the array as a whole."});
  };
  for (std::size_t place = 0; place < targets.size() * input_count_; ++place) {
    if (!wanted(buffers_, place)) continue;
    const Role role = role_at(place);
    const Tensor& target = targets[place / input_count_];
    const Tensor& input = call_.inputs()[place % input_count_];
    check_differentiable(target, role.spec);
    check_rows(input, *role.by);
    check_rows(target, role.spec);
    check_buffer(buffers_[place], target.dtype(), {rows_, row_size(target), row_size(input)}, role);
  }
}

void Jacobians::stage_zeros(std::size_t place) const {
  const tapegrad_buffer& buffer = buffers_[place];
  call_.stage(buffer, writable_zeros({buffer.length}, dtype_from(buffer.dtype)).owner, role_at(place));
}

void Jacobians::stage(GradientTape& tape, const Tensors& targets) const {
  Side results, inputs;
  for (std::size_t target = 0; target < targets.size(); ++target) {
    if (!wants_target(target)) continue;
    results.tensors.push_back(targets[target]);
    results.places.push_back(target * input_count_);
  }
  for (std::size_t input = 0; input < input_count_; ++input) {
    if (!wants_input(input)) continue;
    inputs.tensors.push_back(call_.inputs()[input]);
    inputs.places.push_back(input);
  }
  const auto has_forward_pass = [&](const Tensor& input) {
    return detail::has_forward_pass(tape, input, results.tensors);
  };
  const bool forward =
      passes_for(inputs) < passes_for(results) && std::ranges::all_of(inputs.tensors, has_forward_pass);
  sweep(tape, forward ? inputs : results, forward ? results : inputs, forward);
}

// One pass for each element in a row of each seeded tensor, which gives a row of each of its Jacobians, or in forward
// mode a column.
void Jacobians::sweep(GradientTape& tape, const Side& seeded, const Side& read, bool forward) const {
  std::int64_t passes_left = passes_for(seeded);
  Tensors found(read.tensors.size());
  List<detail::HostArray> blocks;
  for (std::size_t s = 0; s < seeded.tensors.size(); ++s) {
    const Tensor& target = seeded.tensors[s];
    const std::int64_t passes = row_size(target);
    if (passes > 1) blocks.assign(found.size(), {});
    for (std::int64_t pass = 0; pass < passes; ++pass) {
      const Tensor weights = unit_rows(target, passes, pass);
      if (forward) {
        detail::tangents_into(tape, target, weights, read.tensors, found);
      } else {
        detail::gradients_into(tape, {&target, 1}, {&weights, 1}, read.tensors, found, --passes_left == 0);
      }
      for (std::size_t r = 0; r < found.size(); ++r) {
        const std::size_t place = seeded.places[s] + read.places[r];
        const tapegrad_buffer* buffer = wanted(buffers_, place);
        if (!buffer || buffer->length == 0) continue;
        const Role role = role_at(place);
        const DType dtype = dtype_from(buffer->dtype);
        if (!found[r].defined()) {
          if (pass == 0) stage_zeros(place);
        } else if (passes == 1) {
          call_.stage(*buffer, found[r], role);
        } else {
          if (pass == 0) blocks[r] = detail::allocate_host_array("jacobian", {buffer->length}, dtype);
          const std::int64_t width = row_size(found[r]);
          const auto offset = static_cast<std::size_t>(forward ? pass : pass * width) * item_size(dtype);
          Elements(found[r], dtype, role)
              .copy_to(static_cast<std::byte*>(blocks[r].first) + offset, rows_, passes * width, forward ? passes : 1);
          if (pass + 1 == passes) call_.stage(*buffer, blocks[r].owner, role);
        }
      }
    }
  }
}

}  // namespace tapegrad::capi

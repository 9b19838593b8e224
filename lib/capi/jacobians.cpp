#include "capi/jacobians.hpp"

#include <functional>

#include "autodiff/transforms/jacobian_sweep.hpp"
#include "capi/status.hpp"

namespace tapegrad::capi {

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

void Jacobians::stage(GradientTape& tape, const Tensors& targets) const {
  Tensors results;
  detail::pool::Vector<Source> sources;
  detail::pool::Vector<std::size_t> rows, columns;  // where each of those is in the matrix of buffers
  for (std::size_t target = 0; target < targets.size(); ++target) {
    if (!wants_target(target)) continue;
    results.push_back(targets[target]);
    rows.push_back(target);
  }
  for (std::size_t input = 0; input < input_count_; ++input) {
    if (!wants_input(input)) continue;
    sources.emplace_back(call_.inputs()[input]);
    columns.push_back(input);
  }
  const auto place_of = [&](std::size_t result, std::size_t source) {
    return rows[result] * input_count_ + columns[source];
  };
  const auto wants = [&](std::size_t result, std::size_t source) {
    return wanted(buffers_, place_of(result, source)) != nullptr;
  };
  const detail::Derivatives blocks =
      detail::sweep_jacobians(detail::TapeAccess::tape(tape), {.op = "jacobian",
                                                               .targets = results,
                                                               .sources = sources,
                                                               .rows = rows_,
                                                               .allows_forward_mode = true,
                                                               .wants = std::cref(wants)});
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::size_t place = place_of(i / sources.size(), i % sources.size());
    if (blocks[i].defined()) call_.stage(buffers_[place], blocks[i], role_at(place));
  }
}

}  // namespace tapegrad::capi

#include "optim/update.hpp"

#include <span>

#include "core/block.hpp"
#include "dispatch/variable_state.hpp"
#include "kernel/backend.hpp"
#include "kernel/copy.hpp"

namespace tapegrad::detail {

Update::Update(std::string_view op, OptimizerState& optimizer, const Variable& variable, const Tensor& gradient)
    : rows_(optimizer.method.rests_without_gradient ? kernel::distinct_rows(gradient) : std::nullopt),
      gradient_(rows_ ? rows_->values : kernel::contiguous(op, gradient)),
      count_(1 + optimizer.method.slots),
      lock_(state_of(variable).mutex) {
  arrays_[0].held = &state_of(variable).value;
  for (std::size_t i = 1; i < count_; ++i) {
    Tensor& slot = optimizer.slots[id_of(state_of(variable).key)][i - 1];
    if (!slot.defined()) {
      slot = kernel::filled(op, gradient.shape(), optimizer.method.slot_start, gradient.dtype(), gradient.device());
    }
    arrays_[i].held = &slot;
  }
  for (Array& array : std::span(arrays_).first(count_)) {
    const Tensor& held = *array.held;
    // What a snapshot can still see is written elsewhere, which for a dense gradient costs no more than in place.
    if (!is_sole_owner(held)) {
      array.replacement = rows_ ? kernel::copy(op, held, held.dtype()) : kernel::allocate(op, held.shape(), held);
    }
    if (rows_) array.rows = kernel::gather(op, held, rows_->positions, rows_->picking, gradient_.shape());
  }
}

void Update::run(std::size_t rule, const Method::Constants& constants) {
  kernel::UpdateTask task{rule, gradient_.dtype(), gradient_.size(), data_of(gradient_), {}, {}, constants};
  for (std::size_t i = 0; i < count_; ++i) {
    const Array& array = arrays_[i];
    task.sources[i] = data_of(rows_ ? array.rows : *array.held);
    task.destinations[i] = data_of(rows_ ? array.rows : array.destination());
  }
  if (task.count > 0) kernel::backend_of(gradient_.device()).update(task);
  for (Array& array : std::span(arrays_).first(count_)) {
    if (rows_) {
      kernel::scatter_into(array.destination(), rows_->positions, array.rows, rows_->picking, kernel::Combine::replace);
    }
    if (array.replacement.defined()) *array.held = std::move(array.replacement);
  }
}

}  // namespace tapegrad::detail

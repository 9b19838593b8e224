#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <string_view>

#include "kernel/sparse.hpp"
#include "optim/optimizer_state.hpp"

namespace tapegrad::detail {

/// One variable's part of a step. Making it does everything that could fail, and locks the variable.
class Update {
 public:
  Update(std::string_view op, OptimizerState& optimizer, const Variable& variable, const Tensor& gradient);

  void run(std::size_t rule, const Method::Constants& constants);

 private:
  /// The variable or one of its slots.
  struct Array {
    Tensor* held = nullptr;
    Tensor replacement;  // if a snapshot can still see what is held
    Tensor rows;         // those that the gradient has, if it is sparse

    const Tensor& destination() const { return replacement.defined() ? replacement : *held; }
  };

  std::optional<kernel::Scattered> rows_;
  Tensor gradient_;  // of the rows, or else of the whole
  std::size_t count_;
  std::unique_lock<std::mutex> lock_;
  std::array<Array, 1 + kernel::max_update_slots> arrays_;
};

}  // namespace tapegrad::detail

// What the built-in layers share: making weights and checking inputs. Their errors start with the name `layer`.
#pragma once

#include <optional>
#include <string_view>

#include <tapegrad/dispatch/variable.hpp>
#include <tapegrad/nn/initializers.hpp>
#include <tapegrad/nn/module.hpp>
#include <tapegrad/ops/window.hpp>

#include "core/checks.hpp"
#include "core/rethrow.hpp"

namespace tapegrad::detail {

/// Returns `count` after checking that it is at least 1. `role` says what it counts, in the plural.
std::int64_t checked_count(std::string_view layer, std::string_view role, std::int64_t count);

/// A trainable variable called `name`. Its lengths must be positive, and its dtype floating.
Variable new_weight(std::string_view layer, std::string_view name, const Shape& shape,
                    const nn::Initializer& initializer, DType dtype);

/// The same if it is `wanted`.
std::optional<Variable> new_weight_if(bool wanted, std::string_view layer, std::string_view name, const Shape& shape,
                                      const nn::Initializer& initializer, DType dtype);

/// Checks that `x` is floating, with the dtype and the device of `weight`.
void check_like_weight(std::string_view layer, const Tensor& x, const Variable& weight);

/// Checks that `x` is `[leading, features...]`. `leading` names the first axes, as in "batch, width". A "..." in it
/// stands for any number of axes.
void check_layout(std::string_view layer, const Tensor& x, std::string_view leading, const Shape& features);

/// Checks the options of windows over `rank` spatial axes, so that a bad one fails where it was written.
void check_windows(std::string_view layer, int rank, const PerAxis& stride, const Padding& padding,
                   const PerAxis& dilation);

/// For a layer that behaves differently in training, such as Dropout. Throws if it was called in inference from a
/// Sequential's layer that has no mode parameter, while that Sequential is in training.
void check_mode_reached(std::string_view layer, nn::Mode mode);

/// Returns `compute()`, and puts the name `layer` on any error from it.
auto in_name_of(std::string_view layer, const auto& compute) {
  try {
    return compute();
  } catch (const Error& error) {
    rethrow_within(layer, error);
  }
}

}  // namespace tapegrad::detail

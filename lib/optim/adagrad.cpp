#include <tapegrad/optim/adagrad.hpp>

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "optim/optimizer_state.hpp"

namespace tapegrad::optim {
namespace {

using detail::fail;
using detail::Method;

Method method_of(const AdagradOptions& options) {
  const double start = options.initial_accumulator_value;
  const double epsilon = options.epsilon;
  for (const auto& [role, value] : {std::pair("initial_accumulator_value", start), std::pair("epsilon", epsilon)}) {
    if (!std::isfinite(value) || value < 0) {
      fail<ValueError>("Adagrad", role, " must be finite and not negative, not ", value, ".");
    }
  }
  if (start + epsilon < std::numeric_limits<float>::min()) {
    fail<ValueError>("Adagrad", "initial_accumulator_value is ", start, " and epsilon is ", epsilon,
                     ", so a gradient of 0 would give 0 / 0. Raise either.");
  }
  Method method = Method::of<kernel::AdaptiveDescent>(
      "Adagrad", [epsilon](double rate, std::int64_t /*step*/) { return Method::Constants{rate, epsilon}; });
  method.slot_start = start;
  return method;
}

}  // namespace

Adagrad::Adagrad(LearningRate rate, AdagradOptions options)
    : Optimizer(std::make_shared<detail::OptimizerState>(method_of(options), std::move(rate))) {}

}  // namespace tapegrad::optim

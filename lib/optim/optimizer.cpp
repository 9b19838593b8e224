#include <algorithm>
#include <cmath>

#include <tapegrad/autodiff/gradient_tape.hpp>

#include "core/block.hpp"
#include "core/checks.hpp"
#include "core/log.hpp"
#include "dispatch/interceptor.hpp"
#include "dispatch/variable_state.hpp"
#include "optim/optimizer_state.hpp"
#include "optim/update.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using detail::OptimizerState;
using detail::state_of;
using detail::Update;
namespace pool = detail::pool;

double checked_rate(std::string_view op, const optim::LearningRate& schedule, std::int64_t step) {
  const double rate = schedule(step);
  if (!std::isfinite(rate) || rate < 0) {
    fail<ValueError>(op, "the learning rate must be finite and not negative, but at step ", step, " it is ", rate, ".");
  }
  return rate;
}

// The places in `variables`, ordered by identity. Locking in this order cannot deadlock with another optimizer.
pool::Vector<std::size_t> checked_order(std::string_view op, const std::vector<Variable>& variables) {
  if (variables.empty()) fail<ValueError>(op, "the list of variables is empty.");
  pool::Vector<std::size_t> order(variables.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    order[i] = i;
    if (!is_floating(variables[i].dtype())) {
      fail<DTypeError>(op, detail::describe(variables[i]), " is not floating, so it cannot be optimized.");
    }
  }
  const auto id = [&](std::size_t i) { return detail::id_of(state_of(variables[i]).key); };
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(id(i), i); });
  if (const auto twice = std::ranges::adjacent_find(order, {}, id); twice != order.end()) {
    fail<ValueError>(op, detail::describe(variables[*twice]), " is listed twice, at ", twice[0], " and ", twice[1],
                     ". List each variable once.");
  }
  return order;
}

void check_pairs(std::string_view op, const std::vector<Tensor>& gradients, const std::vector<Variable>& variables) {
  if (gradients.size() != variables.size()) {
    fail<ValueError>(op, "there are ", gradients.size(), " gradients for ", variables.size(), " variables.");
  }
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const auto mismatch = [&] {
      return detail::message("gradient ", i, " is ", gradients[i], ", but it is for ", detail::describe(variables[i]),
                             ". Are both lists in the same order?");
    };
    detail::check_same_device(op, gradients[i], state_of(variables[i]).key);
    if (gradients[i].shape() != variables[i].shape()) fail<ShapeError>(op, mismatch());
    if (gradients[i].dtype() != variables[i].dtype()) fail<DTypeError>(op, mismatch());
  }
}

void step(std::string_view op, OptimizerState& optimizer, const std::vector<Tensor>& gradients,
          const std::vector<Variable>& variables, const pool::Vector<std::size_t>& order) {
  if (!detail::updates_allowed()) return;
  const std::scoped_lock lock(optimizer.mutex);
  const auto constants =
      optimizer.method.constants(checked_rate(op, optimizer.rate, optimizer.iterations), optimizer.iterations);
  pool::Vector<Update> updates;
  updates.reserve(order.size());
  for (const std::size_t i : order) {
    if (gradients[i].defined()) updates.emplace_back(op, optimizer, variables[i], gradients[i]);
  }
  for (Update& update : updates) update.run(optimizer.method.rule, constants);
  ++optimizer.iterations;
}

void check_connected(OptimizerState& optimizer, const std::vector<Tensor>& gradients,
                     const std::vector<Variable>& variables) {
  std::string unconnected;
  std::size_t count = 0;
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined() && ++count <= 5)
      unconnected += (count > 1 ? ", " : "") + detail::describe(variables[i]);
  }
  if (count == 0) return;
  if (count > 5) unconnected += detail::message(" and ", count - 5, " more");
  if (count == gradients.size()) {
    fail<GradientError>("minimize", "the loss does not depend on any of the variables: ", unconnected,
                        ". Read them inside the function. A path is cut by stop_gradient, an integer cast or assign.");
  }
  const std::scoped_lock lock(optimizer.mutex);
  if (std::exchange(optimizer.warned_of_unconnected, true)) return;
  detail::log_warning(
      detail::message(optimizer.method.name, "::minimize skips what the loss does not depend on: ", unconnected, "."));
}

}  // namespace

OptimizerState::OptimizerState(Method given_method, optim::LearningRate given_rate)
    : method(std::move(given_method)), rate(std::move(given_rate)) {
  checked_rate(method.name, rate, 0);
}

namespace optim {

void Optimizer::apply_gradients(const std::vector<Tensor>& gradients, const std::vector<Variable>& variables) const {
  check_pairs("apply_gradients", gradients, variables);
  step("apply_gradients", *state_, gradients, variables, checked_order("apply_gradients", variables));
}

Tensor Optimizer::minimize(const std::function<Tensor()>& loss, const std::vector<Variable>& variables) const {
  if (!loss) fail<ValueError>("minimize", "the loss function is empty.");
  const auto order = checked_order("minimize", variables);
  const Sources sources(variables);
  GradientTape tape({.watch_accessed_variables = false});
  tape.watch(sources);
  Tensor value = loss();
  detail::check_floating("minimize", value);
  const std::vector<Tensor> gradients = tape.gradient(value, sources, {.unconnected = Unconnected::none});
  check_connected(*state_, gradients, variables);
  step("minimize", *state_, gradients, variables, order);
  return value;
}

std::int64_t Optimizer::iterations() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->iterations;
}

double Optimizer::learning_rate() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->rate(state_->iterations);
}

void Optimizer::set_learning_rate(LearningRate rate) const {
  const std::scoped_lock lock(state_->mutex);
  checked_rate("set_learning_rate", rate, state_->iterations);
  state_->rate = std::move(rate);
}

// The two share their slots' memory until either takes a step.
Optimizer Optimizer::clone() const {
  const std::scoped_lock lock(state_->mutex);
  auto copy = std::make_shared<OptimizerState>(state_->method, state_->rate);
  copy->iterations = state_->iterations;
  copy->slots = state_->slots;
  return Optimizer(std::move(copy));
}

}  // namespace optim
}  // namespace tapegrad

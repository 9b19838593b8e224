#include <algorithm>
#include <cmath>

#include <tapegrad/dispatch/recording.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/reduction.hpp>

#include "autodiff/journal.hpp"
#include "core/block.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "dispatch/variable_state.hpp"
#include "optim/lbfgs_state.hpp"
#include "optim/line_search.hpp"
#include "optim/variable_checks.hpp"

namespace tapegrad {
namespace {

using detail::Curvature;
using detail::Evaluation;
using detail::fail;
using detail::LBFGSState;

void check_finite(const Evaluation& start, const std::vector<Variable>& variables) {
  constexpr std::string_view advice = " where the iteration starts. Find the cause with CheckNumerics.";
  if (!std::isfinite(start.loss)) fail<ValueError>("minimize", "the loss is ", start.loss, advice);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (start.gradients[i].defined() && !all(isfinite(start.gradients[i])).item<bool>()) {
      fail<ValueError>("minimize", "the gradient of ", detail::describe(variables[i]), " is not finite", advice);
    }
  }
}

// One iteration, over those of the variables that the loss depends on. It changes nothing outside itself.
class Iteration {
 public:
  Iteration(detail::Objective& objective, const optim::LBFGSOptions& options, const std::vector<Variable>& variables,
            const Evaluation& start, const Curvature& curvature)
      : objective_(objective), options_(options), start_(start) {
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (start.gradients[i].defined()) moving_.push_back(i);
    }
    curvature_ = curvature.arranged_for(moving(variables));
    position_ = joined(start.values);
    gradient_ = joined(start.gradients);
  }

  LBFGSState::Progress run() && {
    std::optional<Evaluation> end;
    if (!is_level(gradient_)) {
      end = search();
      if (!end && !curvature_.pairs().empty()) {
        curvature_.forget();
        end = search();
      }
    }
    bool converged = true;
    if (end) {
      const Tensor gradient = joined(end->gradients);
      curvature_.remember(joined(end->values) - position_, gradient - gradient_,
                          static_cast<std::size_t>(options_.history_size));
      converged = is_level(gradient) || start_.loss - end->loss <= options_.loss_tolerance;
    }
    return {std::move(curvature_), 0, converged, std::move(end), {}};
  }

 private:
  template <class T>
  std::vector<T> moving(const std::vector<T>& all) const {
    std::vector<T> some;
    some.reserve(moving_.size());
    for (const std::size_t i : moving_) some.push_back(all[i]);
    return some;
  }

  Tensor joined(const std::vector<Tensor>& all) const { return curvature_.join(moving(all)); }

  bool is_level(const Tensor& gradient) const { return all(abs(gradient) <= options_.gradient_tolerance).item<bool>(); }

  std::vector<Tensor> values_at(const Tensor& position) const {
    const std::vector<Tensor> parts = curvature_.split(position);
    std::vector<Tensor> values = start_.values;
    for (std::size_t i = 0; i < parts.size(); ++i) values[moving_[i]] = cast(parts[i], values[moving_[i]].dtype());
    return values;
  }

  std::optional<Evaluation> search() const {
    const Tensor direction = curvature_.direction(gradient_);
    Evaluation last;
    double last_step = 0;
    const auto probe = [&](double step) {
      last = objective_.at(values_at(position_ + step * direction));
      last_step = step;
      return detail::LinePoint{step, last.loss, detail::dot(joined(last.gradients), direction)};
    };
    const auto step =
        detail::search_line({0, start_.loss, detail::dot(gradient_, direction)}, probe, options_.max_trials);
    if (!step) return std::nullopt;
    if (*step != last_step) probe(*step);
    return last;
  }

  detail::Objective& objective_;
  const optim::LBFGSOptions& options_;
  const Evaluation& start_;
  std::vector<std::size_t> moving_;  // places in the list of variables
  Curvature curvature_;
  Tensor position_;
  Tensor gradient_;
};

}  // namespace

namespace optim {

LBFGS::LBFGS(LBFGSOptions options) : state_(std::make_shared<LBFGSState>(options)) {
  const auto check = [](std::string_view name, auto value, auto least) {
    if (!(value >= least)) fail<ValueError>("LBFGS", name, " must be at least ", least, ", not ", value, ".");
  };
  check("history_size", options.history_size, 1);
  check("gradient_tolerance", options.gradient_tolerance, 0);
  check("loss_tolerance", options.loss_tolerance, 0);
  check("max_trials", options.max_trials, 1);
}

Tensor LBFGS::minimize(const std::function<Tensor()>& loss, const std::vector<Variable>& variables) const {
  if (!loss) fail<ValueError>("minimize", "the loss function is empty.");
  detail::checked_order("minimize", variables);
  // The function may have changed since the last iteration, and only a call can tell.
  detail::Objective objective(loss, variables);
  if (!detail::updates_allowed()) return objective.first_loss();

  // A replay stops above, so what follows is hidden from every journal.
  const detail::Journal::Aside unjournaled(0);
  const NoRecording unrecorded;
  LBFGSState::Progress before = state_->progress();
  if (before.converged || !std::ranges::equal(variables, before.listed, &Variable::is)) before.reached.reset();
  const auto iterate_from = [&](const Evaluation& start) {
    const std::string unconnected = detail::checked_unconnected(start.gradients, variables);
    if (!unconnected.empty() && !state_->warned_of_unconnected.exchange(true)) {
      detail::log_warning("LBFGS::minimize skips what the loss does not depend on: " + unconnected + ".");
    }
    check_finite(start, variables);
    return Iteration(objective, state_->options, variables, start, before.curvature).run();
  };
  const auto [start, reused] = objective.first_evaluation(before.reached);
  LBFGSState::Progress after = iterate_from(start);
  // Another function can have the same loss here by chance, so convergence never rests on a reused gradient.
  if (reused && after.converged) after = iterate_from(objective.at(start.values));

  after.iterations = before.iterations + 1;
  after.listed = variables;
  for (std::size_t i = 0; after.reached && i < variables.size(); ++i) {
    const Tensor& value = after.reached->values[i];
    if (detail::id_of(value) != detail::id_of(start.values[i])) variables[i].assign(value);
  }
  state_->set_progress(std::move(after));
  return objective.first_loss();
}

bool LBFGS::converged() const { return state_->progress().converged; }
std::int64_t LBFGS::iterations() const { return state_->progress().iterations; }

LBFGS LBFGS::clone() const {
  const LBFGS copy(state_->options);
  copy.state_->set_progress(state_->progress());
  return copy;
}

}  // namespace optim
}  // namespace tapegrad

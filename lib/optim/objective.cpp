#include "optim/objective.hpp"

#include <algorithm>
#include <unordered_map>

#include <tapegrad/ops/reduction.hpp>

#include "core/block.hpp"
#include "core/checks.hpp"
#include "core/floating_exceptions.hpp"
#include "dispatch/variable_state.hpp"
#include "optim/snapshot.hpp"

namespace tapegrad::detail {
namespace {

// Repeats the random draws that earlier calls recorded, and records any further ones.
class RepeatedDraws final : public Interceptor {
 public:
  explicit RepeatedDraws(std::vector<StreamPosition>& draws) : draws_(draws) {}

  StreamPosition draw(const std::function<StreamPosition()>& advance) override {
    if (next_ == draws_.size()) draws_.push_back(Interceptor::draw(advance));
    return draws_[next_++];
  }

 private:
  std::vector<StreamPosition>& draws_;
  std::size_t next_ = 0;
};

// Makes reads of the variables give trial values. Unlike under a Substitute, derivatives still flow to the variables,
// which a tape inside the loss may need.
class TrialValues final : public Interceptor {
 public:
  TrialValues(const std::vector<Variable>& variables, const std::vector<Tensor>& values) {
    for (std::size_t i = 0; i < variables.size(); ++i) values_.emplace(&state_of(variables[i]), values[i]);
  }

  Reading read(const Variable& variable) override {
    Reading reading = Interceptor::read(variable);
    const auto found = values_.find(&state_of(variable));
    if (found != values_.end() && !reading.substituted()) reading.value = alias(found->second);
    return reading;
  }

 private:
  std::unordered_map<const VariableState*, Tensor> values_;
};

double total_of(const Tensor& loss) { return sum(loss).item<double>(); }

}  // namespace

Objective::Objective(const std::function<Tensor()>& loss, const std::vector<Variable>& variables)
    : loss_(loss), variables_(variables) {
  for (const Variable& variable : variables) first_values_.push_back(snapshot_of(variable));
  side_effects_.call_first([&] { first_loss_ = record_call(); });
}

std::pair<Evaluation, bool> Objective::first_evaluation(const std::optional<Evaluation>& known) {
  const double loss = total_of(first_loss_);
  if (known && known->loss == loss && std::ranges::equal(known->values, first_values_, is_same_snapshot)) {
    tape_.reset();
    return {*known, true};
  }
  return {{first_values_, loss, gradients_of(first_loss_)}, false};
}

Evaluation Objective::at(std::vector<Tensor> values) {
  const TrialValues trial(variables_, values);
  Tensor loss;
  side_effects_.call_again([&] { loss = record_call(); });
  std::vector<Tensor> gradients = gradients_of(loss);
  return {std::move(values), total_of(loss), std::move(gradients)};
}

Tensor Objective::record_call() {
  const RepeatedDraws repeated(draws_);
  tape_.emplace(GradientTapeOptions{.watch_accessed_variables = false});
  tape_->watch(Sources(variables_));
  Tensor loss = unmasked(std::cref(loss_))();
  check_floating("minimize", loss);
  return loss;
}

std::vector<Tensor> Objective::gradients_of(const Tensor& loss) {
  return tape_->gradient(loss, Sources(variables_), {.unconnected = Unconnected::none});
}

}  // namespace tapegrad::detail

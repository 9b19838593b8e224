#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "import/passes/plan.hpp"
#include "import/run/execution.hpp"

namespace tapegrad::importer {

/// The saved gradient of one node. It is planned when it is first needed, so a rule that cannot run does not keep the
/// model from giving values.
class GradientRule {
 public:
  GradientRule(const Node& node, std::shared_ptr<const Dialect> dialect);

  std::size_t input_count() const { return input_count_; }
  bool is_saved() const { return !gradient_->rule->nodes.empty(); }

  /// The gradient of each input that is `wanted`, from the cotangents and then the captures. Undefined is zero.
  std::vector<Tensor> apply(const std::vector<Value>& arguments, const std::vector<bool>& wanted,
                            const Context& context) const;

 private:
  const Plan& plan_for(const std::vector<std::size_t>& results) const;

  std::string place_;
  std::size_t input_count_;
  std::shared_ptr<const SavedGradient> gradient_;
  std::shared_ptr<const Dialect> dialect_;

  mutable std::mutex mutex_;
  mutable std::map<std::vector<std::size_t>, Plan> plans_;
};

/// The first `input_count()` of `values`, as the outputs of an op whose derivative is `rule`. The rest are its
/// captures.
Results pass_with_gradient(const std::shared_ptr<const GradientRule>& rule, Results values, const Context& context);

}  // namespace tapegrad::importer

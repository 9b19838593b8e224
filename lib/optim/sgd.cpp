#include <tapegrad/optim/sgd.hpp>

#include "core/fail.hpp"
#include "optim/optimizer_state.hpp"

namespace tapegrad::optim {
namespace {

using detail::Method;

Method method_of(const SGDOptions& options) {
  const double momentum = options.momentum;
  if (!(momentum >= 0 && momentum <= 1)) {
    detail::fail<ValueError>("SGD", "the momentum must be from 0 to 1, not ", momentum, ".");
  }
  const auto constants = [momentum](double rate, std::int64_t /*step*/) { return Method::Constants{rate, momentum}; };
  if (momentum == 0) return Method::of<kernel::Descent>("SGD", constants);
  return options.nesterov ? Method::of<kernel::Momentum<true>>("SGD", constants)
                          : Method::of<kernel::Momentum<false>>("SGD", constants);
}

}  // namespace

SGD::SGD(LearningRate rate, SGDOptions options)
    : Optimizer(std::make_shared<detail::OptimizerState>(method_of(options), std::move(rate))) {}

}  // namespace tapegrad::optim

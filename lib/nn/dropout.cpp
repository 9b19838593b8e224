#include <tapegrad/nn/dropout.hpp>
#include <tapegrad/ops/conversion.hpp>

#include "nn/layer.hpp"

namespace tapegrad::nn {

Dropout::Dropout(double rate, DropoutOptions options) : rate_(rate), options_(std::move(options)) {
  if (!(rate >= 0 && rate <= 1)) {
    detail::fail<ValueError>("Dropout", "the rate is a probability, from 0 to 1, not ", rate, ".");
  }
}

Tensor Dropout::operator()(const Tensor& x, Mode mode) const {
  detail::check_floating("Dropout", x);
  if (rate_ > 0) detail::check_mode_reached("Dropout", mode);
  if (mode == inference) return identity(x);
  DropoutOptions options = options_;
  if (auto& noise = options.noise_shape) {
    for (int back = 1; back <= std::ssize(*noise) && back <= x.rank(); ++back) {
      if ((*noise)[-back] == -1) (*noise)[-back] = x.shape()[-back];
    }
  }
  return detail::in_name_of("Dropout", [&] { return dropout(x, rate_, options); });
}

void Dropout::members(Members& visit) {
  if (options_.generator || rate_ > 0) visit("generator", options_.generator);
}

}  // namespace tapegrad::nn

#pragma once

#include <tapegrad/nn/module.hpp>
#include <tapegrad/ops/dropout.hpp>

namespace tapegrad::nn {

/// `dropout` in training, and `identity` in inference. A length of -1 in the noise shape stands for that of the input.
class TAPEGRAD_API Dropout : public Module<Dropout> {
 public:
  explicit Dropout(double rate, DropoutOptions options = {});

  Tensor operator()(const Tensor& x, Mode mode = inference) const;
  void members(Members& visit);

 private:
  double rate_;
  DropoutOptions options_;
};

}  // namespace tapegrad::nn

#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct MuonOptions {
  /// The share of the summed gradients that each update keeps, from 0 to 1.
  double momentum = 0.95;
  /// Whether to step from where the momentum leads.
  bool nesterov = true;
  /// The number of Newton-Schulz iterations.
  int ns_steps = 5;
  /// Each takes a singular value s to `a s + b s^3 + c s^5`.
  double muon_a = 3.4445;
  double muon_b = -4.775;
  double muon_c = 2.0315;
  /// A step is scaled by this times the root of the matrix's longer side, unless it is empty.
  std::optional<double> rms_rate = 0.2;
  /// Matrices to leave to AdamW, such as the output layer.
  VariableSelection exclude = {};
  /// Whether to leave it those with "embedding" in their name too, in any case of letters.
  bool exclude_embeddings = true;
  /// AdamW's settings.
  double adam_beta_1 = 0.9;
  double adam_beta_2 = 0.999;
  double epsilon = 1e-7;
  double adam_weight_decay = 0.004;
  /// AdamW's rate over Muon's. It does not scale the decay.
  double adam_lr_ratio = 1;
};

/// Steps each matrix by its momentum, made nearly orthogonal, and all other variables by AdamW.
class TAPEGRAD_API Muon : public detail::BuiltInOptimizer<Muon> {
 public:
  explicit Muon(LearningRate rate = 0.001, const MuonOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  Muon(LearningRate rate, const OptimizerOptions& common) : Muon(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim

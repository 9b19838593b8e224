#pragma once

#include <span>

#include "autodiff/reverse/recording.hpp"
#include "autodiff/zeros.hpp"
#include "core/pooled_map.hpp"

namespace tapegrad::detail {

/// What a backward pass carries beside its cotangents when some slope on its paths is infinite.
class SingularPass {
 public:
  void add(const TapeEntry* entry, Zeros zeros);
  Zeros of(const TapeEntry* entry) const;

  /// Runs the reverse rule of a call, and gives conformed gradients. Past the last singular node, no reach is needed.
  void propagate(const OpCall& recorded, std::span<const Tensor> cotangents, std::span<Tensor> gradients,
                 bool needs_reach);

 private:
  pool::Map<const TapeEntry*, Zeros> zeros_;
};

}  // namespace tapegrad::detail

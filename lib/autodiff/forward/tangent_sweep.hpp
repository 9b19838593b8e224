#pragma once

#include <span>
#include <string_view>

#include "autodiff/reverse/paths.hpp"
#include "autodiff/reverse/tape.hpp"
#include "autodiff/rules.hpp"
#include "core/pooled_map.hpp"

namespace tapegrad::detail {

/// Whether the forward rule of `op` is sure to agree with its reverse rule.
bool can_push_forward(const OpDefinition& op);

/// Forward mode over what a tape has recorded, so that the function need not run again for each direction. The tape
/// must not be asked anything else while this lives.
class TangentSweep {
 public:
  /// Errors name `op`.
  TangentSweep(std::string_view op, Tape& tape, const Source& source, std::span<const Tensor> targets);

  /// Whether every op between the source and the targets `can_push_forward`.
  bool is_possible() const;

  /// The tangent of each target, undefined for zero, from one of the source.
  Derivatives operator()(const Tensor& tangent) const;

 private:
  Tape& tape_;
  pool::Vector<TapeEntry*> targets_;
  TapeEntry* source_;
  Paths paths_;
  bool is_singular_;
  /// Each value's place in a list of tangents, which is reused after its last use.
  pool::Map<const ValueInfo*, std::size_t> registers_;
  std::size_t register_count_ = 0;
};

}  // namespace tapegrad::detail

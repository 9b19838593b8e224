// A result may depend on tracked values in a way that no rule describes. A derivative by those is then an error.
#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "core/readout.hpp"
#include "dispatch/recorder.hpp"
#include "dispatch/survivors.hpp"

namespace tapegrad::detail {

/// `value`, which derivatives pass through. One by any of `hidden` is a `GradientError` with `message`.
Tensor with_hidden_inputs(const Tensor& value, std::span<const Tensor> hidden, std::string message);

/// The same for a value that has been made already, and that keeps its identity.
void record_hidden_inputs(const Tensor& value, Inputs hidden, std::string message);

/// Whether `op` is what those two record.
bool is_hidden_inputs_op(const OpDefinition& op);

/// Listens to the `compute` of a user's op, for the tracked tensors and variables that it uses beside its inputs, and
/// for what it computes from its inputs and keeps, as for its rule.
class HiddenInputFinder final : public Recorder {
 public:
  HiddenInputFinder(Recorders outer, Inputs inputs);

  void record(const Application& application) override;
  /// The finder of an op that runs inside this one asks it in place of the paused recorders.
  bool tracks(const Tensor& tensor) const override { return any_tracks(outer_, tensor); }
  void notice(const Variable& variable) override;
  void consider(const Tensor& tensor);

  std::vector<Tensor> hidden;
  Survivors kept;

 private:
  Recorders outer_;
  Inputs inputs_;
  std::unordered_set<std::uint64_t> derived_;  // empty unless a higher derivative can be asked for
};

/// Whether one of `recorders` can differentiate what another's rules compute.
bool can_differentiate_twice(const Recorders& recorders);

/// Passes readouts to a member of a recorder, while that listens.
template <class Kind>
class ReadoutsFor final : public ReadoutListener {
 public:
  using Handler = void (Kind::*)(const Tensor&);
  ReadoutsFor(Kind& recorder, Handler handler, bool passes_on = false)
      : recorder_(recorder), handler_(handler), passes_on_(passes_on) {}

  void read_out(const Tensor& tensor) override {
    if (recorder_.listens()) (recorder_.*handler_)(tensor);
    if (passes_on_) pass_on(tensor);
  }

 private:
  Kind& recorder_;
  Handler handler_;
  bool passes_on_;
};

}  // namespace tapegrad::detail

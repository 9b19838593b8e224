// A result may depend on tracked values in a way that no rule describes. A derivative by those is then an error.
#pragma once

#include <string>
#include <vector>

#include "core/readout.hpp"
#include "dispatch/recorder.hpp"

namespace tapegrad::detail {

/// `value`, which derivatives pass through. One by any of `hidden` is a `GradientError` with `message`.
Tensor with_hidden_inputs(const Tensor& value, std::span<const Tensor> hidden, std::string message);

/// Listens to the `compute` of a user's op, for the tracked tensors and variables that it uses beside its inputs.
class HiddenInputFinder final : public Recorder {
 public:
  HiddenInputFinder(Recorders outer, Inputs inputs, std::vector<Tensor>& found);

  void record(const Application& application) override;
  bool tracks(const Tensor& /*tensor*/) const override { return false; }
  void notice(const Variable& variable) override;
  void consider(const Tensor& tensor);

 private:
  Recorders outer_;
  Inputs inputs_;
  std::vector<Tensor>& found_;
};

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

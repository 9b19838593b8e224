#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <tapegrad/autodiff/gradient_tape.hpp>

#include "autodiff/recording.hpp"

namespace tapegrad::detail {

/// What to differentiate, and how to answer.
struct Question {
  std::string_view op;
  std::span<const Tensor> targets;
  std::span<const Tensor> weights;  // one for each target; an undefined one stands for ones
  std::span<const Source> sources;
  Unconnected unconnected;
  const decltype(GradientOptions::on_ready)* on_ready = nullptr;
  bool last = true;  // whether it spends a tape that is not persistent
};

/// The state behind a `GradientTape`, and the rules of its use.
class Tape final : public Recorder {
 public:
  explicit Tape(TapeOptions options) : Recorder(/*runs_ops=*/false), options_(options) {}

  void record(const Application& application) override { recording_.add(application); }
  bool tracks(const Tensor& tensor) const override { return recording_.find(tensor) != nullptr; }
  void notice(const Variable& variable) override;

  void watch(std::span<const Source> sources);
  std::vector<Variable> watched_variables() const;
  /// Writes one gradient for each source to `gradients`.
  void answer(const Question& question, std::span<Tensor> gradients);
  void reset();
  const Recording& recording() const { return recording_; }

 private:
  struct Watch {
    const Slot* slot;
    std::uint64_t since;  // an id from the moment at which it began
  };

  void begin_watching(const Source& source);
  void check_usable(std::string_view op) const;
  void check_question(const Question& question) const;
  [[noreturn]] void refuse_unconnected(const Question& question, std::size_t index) const;
  void spend() noexcept;

  TapeOptions options_;
  Recording recording_;
  pool::Vector<Watch> watches_;
  pool::Vector<Variable> variables_;
  bool spent_ = false;
  bool busy_ = false;
};

struct TapeAccess {
  static Tape& tape(const GradientTape& tape) { return *tape.tape_; }
};

/// "the source float32[3]" or "source 2, the variable "w" (float32[3]),", for messages.
std::string describe_source(std::span<const Source> sources, std::size_t index);

/// Fails in the name of `op` unless each source is defined and floating.
void check_sources(std::string_view op, std::span<const Source> sources);

}  // namespace tapegrad::detail

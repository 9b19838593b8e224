#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <tapegrad/autodiff/source.hpp>

namespace tapegrad {

namespace detail {
class Recorder;
class Tape;
struct TapeAccess;
}  // namespace detail

struct GradientTapeOptions {
  /// Whether it goes on recording after `gradient`, and can be asked again.
  bool persistent = false;
  /// Whether it watches every trainable variable that is read under it.
  bool watch_accessed_variables = true;
};

struct GradientOptions {
  /// The weight of each element of the target, in its dtype and shape. By default they are ones.
  Tensor output_gradients = {};
  /// What to give for a source that the target does not depend on.
  Unconnected unconnected = Unconnected::error;
  /// Called with each source's place in the list and its gradient as soon as that is final, while the rest of the
  /// backward pass is still to run.
  std::function<void(std::size_t source, const Tensor& gradient)> on_ready = {};
};

struct JacobianOptions {
  /// What to give for a source that the target does not depend on.
  Unconnected unconnected = Unconnected::error;
};

/// Pauses one tape or forward accumulator while it lives.
class TAPEGRAD_API PausedRecording {
 public:
  PausedRecording(const PausedRecording&) = delete;
  PausedRecording& operator=(const PausedRecording&) = delete;
  ~PausedRecording();

 private:
  friend class ForwardAccumulator;
  friend class GradientTape;

  explicit PausedRecording(std::shared_ptr<detail::Recorder> recorder);

  std::shared_ptr<detail::Recorder> recorder_;
};

/// Records the ops that its thread runs on watched values, and replays them in reverse to give gradients. It records
/// from its construction until `gradient`, or until its destruction if it is persistent.
class TAPEGRAD_API GradientTape {
 public:
  [[nodiscard]] GradientTape();
  [[nodiscard]] explicit GradientTape(GradientTapeOptions options);
  GradientTape(const GradientTape&) = delete;
  GradientTape& operator=(const GradientTape&) = delete;
  ~GradientTape();

  /// Records what is done from now on with these floating tensors or variables.
  void watch(const Source& source);
  void watch(std::initializer_list<Source> sources);
  void watch(const Sources& sources);

  /// The variables that it watches, in the order in which it began to.
  std::vector<Variable> watched_variables() const;

  /// The gradient of the sum of `target` by a watched tensor, a variable or an intermediate result. Other tapes record
  /// the backward pass, so they can differentiate the gradient. An error in the arguments leaves the tape unspent.
  [[nodiscard]] Tensor gradient(const Tensor& target, const Source& source, const GradientOptions& options = {});

  /// The gradients by several sources, in one pass.
  [[nodiscard]] std::vector<Tensor> gradient(const Tensor& target, std::initializer_list<Source> sources,
                                             const GradientOptions& options = {});
  [[nodiscard]] std::vector<Tensor> gradient(const Tensor& target, const Sources& sources,
                                             const GradientOptions& options = {});

  /// The derivative of each element of `target` by each of a source, in the target's shape followed by the source's.
  /// It takes a backward pass for each element of the target, and spends the tape as one `gradient` does.
  [[nodiscard]] Tensor jacobian(const Tensor& target, const Source& source, const JacobianOptions& options = {});
  [[nodiscard]] std::vector<Tensor> jacobian(const Tensor& target, std::initializer_list<Source> sources,
                                             const JacobianOptions& options = {});
  [[nodiscard]] std::vector<Tensor> jacobian(const Tensor& target, const Sources& sources,
                                             const JacobianOptions& options = {});

  /// The Jacobian of each example, `[batch, y..., x...]` for a target `[batch, y...]` and a source `[batch, x...]`, in
  /// one backward pass for each element of y. Examples that depend on one another are a `GradientError`.
  [[nodiscard]] Tensor batch_jacobian(const Tensor& target, const Source& source, const JacobianOptions& options = {});
  [[nodiscard]] std::vector<Tensor> batch_jacobian(const Tensor& target, std::initializer_list<Source> sources,
                                                   const JacobianOptions& options = {});
  [[nodiscard]] std::vector<Tensor> batch_jacobian(const Tensor& target, const Sources& sources,
                                                   const JacobianOptions& options = {});

  /// A scope in which this tape records nothing. Other tapes go on.
  [[nodiscard]] PausedRecording stop_recording();

  /// Forgets all that it recorded and watched, and records again even if it was spent.
  void reset();

 private:
  friend struct detail::TapeAccess;

  std::shared_ptr<detail::Tape> tape_;
};

namespace detail {

/// For a Jacobian by rows that are not proved independent, and so are differentiated one by one.
struct RowCallbacks {
  /// Called with a source's place in the list whenever a row turns out to depend on another of its rows.
  std::function<void(std::size_t source)> on_mixing = {};
  /// Called before each pass, with its row.
  std::function<void(std::int64_t row)> on_row = {};
};

/// `batch_jacobian` for the command, which takes each row's derivatives by itself even if rows mix.
TAPEGRAD_API Tensor row_jacobian(GradientTape& tape, const Tensor& target, const Source& source,
                                 const RowCallbacks& callbacks);

}  // namespace detail

/// What the tape holds, with a line for each watched value and each op.
TAPEGRAD_API std::string to_string(const GradientTape& tape);
TAPEGRAD_API std::ostream& operator<<(std::ostream& stream, const GradientTape& tape);

/// The same as a graph in Graphviz's dot language.
TAPEGRAD_API std::string to_graphviz(const GradientTape& tape);

}  // namespace tapegrad

#include "autodiff/transforms/captures.hpp"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "core/finally.hpp"
#include "dispatch/dispatch.hpp"
#include "dispatch/interceptor.hpp"
#include "dispatch/variable_state.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

// Follows a function's ops, to tell what came from outside it.
class CaptureFinder final : public Recorder {
 public:
  CaptureFinder(Recorders outer, Captures& captures, bool substituted_variables)
      : Recorder(Role::follower),
        outer_(std::move(outer)),
        captures_(captures),
        substituted_variables_(substituted_variables) {}

  void record(const Application& application) override {
    for (const Tensor* input : application.inputs) consider(*input);
    for (const Tensor& output : application.outputs) exempt(output);
  }

  bool tracks(const Tensor& tensor) const override { return any_tracks(outer_, tensor); }

  // The outer recorders may be paused, and would then miss their cue to watch the variable.
  void notice(const Variable& variable) override {
    for (const auto& recorder : outer_) recorder->notice(variable);
    consider(variable, state_of(variable).key);
  }

  // A Substitute that the function makes is its own affair.
  void notice_substitute(const Variable& variable, const Reading& reading) override {
    if (substituted_variables_ && reading.substituted_at < since_) consider(variable, reading.value);
  }

  void consider(const Variable& variable, const Tensor& origin) {
    if (!(variable.trainable() || tracks(origin)) || !exempt(state_of(variable).key)) return;
    captures_.variables.push_back(variable);
    captures_.origins.push_back(origin);
    exempt(origin);
  }

  void consider(const Tensor& tensor) {
    if (tracks(tensor) && exempt(tensor)) captures_.tensors.push_back(tensor);
  }

  bool exempt(const Tensor& tensor) { return known_.insert(id_of(tensor)).second; }

 private:
  Recorders outer_;
  Captures& captures_;
  bool substituted_variables_;
  std::uint64_t since_ = tick();
  std::unordered_set<std::uint64_t> known_;
};

}  // namespace

Tensors Captures::inputs(const Tensors& arguments) const {
  Tensors all = arguments;
  all.insert(all.end(), origins.begin(), origins.end());
  all.insert(all.end(), tensors.begin(), tensors.end());
  return all;
}

Captures run_capturing(std::string_view op, const std::function<Tensors(const Tensors&)>& function,
                       const Tensors& arguments, CaptureOptions options) {
  Captures captures;
  const auto finder = std::make_shared<CaptureFinder>(listening_recorders(), captures, options.substituted_variables);
  std::optional<PauseAll> paused;
  const bool anyone_listens = is_recording();
  if (!options.recorded) paused.emplace();
  const Tensors fresh = fresh_identities(op, arguments);
  for (const Tensor& argument : fresh) finder->exempt(argument);

  if (anyone_listens) finder->start();
  const Finally stop([&] { finder->stop(); });
  const std::uint64_t first = fresh_id();
  captures.outputs = function(fresh);
  const IdSpan made{first, fresh_id()};
  std::unordered_set<std::uint64_t> returned;
  for (Tensor& output : captures.outputs) {
    if (!output.defined()) fail<ValueError>(op, "the function returned an undefined tensor.");
    if (!made.contains(output) || !returned.insert(id_of(output)).second) output = identity(output);
  }
  return captures;
}

void record_call(const OpDefinition& op, const void* attributes, const Tensors& inputs, const Tensors& outputs) {
  pool::Vector<const Tensor*> pointers;
  for (const Tensor& input : inputs) pointers.push_back(&input);
  dispatch(op, attributes, pointers, [&] { return std::span(outputs); });
}

Tensors fresh_identities(std::string_view op, const Tensors& tensors) {
  Tensors fresh;
  fresh.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    check_defined(op, tensor);
    fresh.push_back(identity(tensor));
  }
  return fresh;
}

void refuse_argument_count(std::string_view op, std::size_t given, std::size_t taken) {
  fail<ValueError>(op, "the function takes ", taken, " tensors, but there are ", given, " for it.");
}

}  // namespace tapegrad::detail

#include <algorithm>
#include <utility>

#include "autodiff/reverse/tape.hpp"
#include "dispatch/variable_state.hpp"

namespace tapegrad {
namespace {

void find_gradients(detail::Tape& tape, const Tensor& target, std::span<const Source> sources,
                    const GradientOptions& options, std::span<Tensor> gradients) {
  tape.gradient({"gradient",
                 {&target, 1},
                 {&options.output_gradients, 1},
                 sources,
                 options.unconnected,
                 options.on_ready ? &options.on_ready : nullptr},
                gradients);
}

}  // namespace

Source::Source(const Variable& variable) : tensor_(detail::state_of(variable).key), variable_(variable) {}

PausedRecording::PausedRecording(std::shared_ptr<detail::Recorder> recorder) : recorder_(std::move(recorder)) {
  recorder_->check_thread("stop_recording");
  for (detail::Recorder* each = recorder_.get(); each; each = each->deputy) each->pause();
}

PausedRecording::~PausedRecording() {
  for (detail::Recorder* each = recorder_.get(); each; each = each->deputy) each->resume();
}

GradientTape::GradientTape() : GradientTape(GradientTapeOptions{}) {}

GradientTape::GradientTape(GradientTapeOptions options)
    : tape_(std::allocate_shared<detail::Tape>(detail::pool::Allocator<detail::Tape>(), options)) {
  tape_->start();
}

GradientTape::~GradientTape() { tape_->stop(); }

void GradientTape::watch(const Source& source) { tape_->watch({&source, 1}); }
void GradientTape::watch(std::initializer_list<Source> sources) { tape_->watch(sources); }
void GradientTape::watch(const Sources& sources) { tape_->watch(detail::list_of(sources)); }

std::vector<Variable> GradientTape::watched_variables() const { return tape_->watched_variables(); }

Tensor GradientTape::gradient(const Tensor& target, const Source& source, const GradientOptions& options) {
  Tensor result;
  find_gradients(*tape_, target, {&source, 1}, options, {&result, 1});
  return result;
}

std::vector<Tensor> GradientTape::gradient(const Tensor& target, std::initializer_list<Source> sources,
                                           const GradientOptions& options) {
  std::vector<Tensor> results(sources.size());
  find_gradients(*tape_, target, sources, options, results);
  return results;
}

std::vector<Tensor> GradientTape::gradient(const Tensor& target, const Sources& sources,
                                           const GradientOptions& options) {
  std::vector<Tensor> results(detail::list_of(sources).size());
  find_gradients(*tape_, target, detail::list_of(sources), options, results);
  return results;
}

PausedRecording GradientTape::stop_recording() { return PausedRecording(tape_); }

void GradientTape::reset() { tape_->reset(); }

}  // namespace tapegrad

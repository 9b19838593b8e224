#include "capi/call.hpp"

#include <algorithm>
#include <numeric>

#include <tapegrad/dispatch/operand.hpp>

#include "capi/status.hpp"

namespace tapegrad::capi {
namespace {

void check_count(std::size_t count, std::span<const TensorSpec> specs, const char* noun) {
  if (count == specs.size()) return;
  refuse(TAPEGRAD_ERROR_LENGTH, {"the model has ", listed(specs, noun), ", but the call has ", count, "."});
}

std::int64_t fixed_length(const TensorSpec& spec) {
  if (!spec.shape || std::ranges::any_of(*spec.shape, [](std::int64_t length) { return length < 0; })) return -1;
  return static_cast<std::int64_t>(std::reduce(spec.shape->begin(), spec.shape->end(), 1ULL, std::multiplies()));
}

// An array is converted to its input's dtype and takes its shape, so less tells two inputs apart here than in C++.
bool one_array_fits(const TensorSpec& a, const TensorSpec& b) {
  if (a.dtype && b.dtype && is_floating(*a.dtype) != is_floating(*b.dtype)) return false;
  return fixed_length(a) < 0 || fixed_length(b) < 0 || fixed_length(a) == fixed_length(b);
}

void check_order(const tapegrad_model& model) {
  const std::vector<TensorSpec>& rival = detail::rival_order(model.model);
  if (rival.empty() || !std::ranges::equal(model.inputs, rival, one_array_fits)) return;
  refuse(TAPEGRAD_ERROR_VALUE,
         {"a list could swap the inputs. The model has ", listed(model.inputs, "input"),
          ", sorted by name, but the saved function takes ", listed(rival, "input"),
          ". Name them in the order of your list when you load it: with tapegrad_options_add_input in C, or with ",
          "inputs= in Fortran."});
}

}  // namespace

Call::Call(const Request& request)
    : model_(required(request.model, "model")),
      output_buffers_(request.outputs),
      isolation_(model_.threads),
      outputs_(model_.outputs.size()) {
  check_count(request.input_count, model_.inputs, "input");
  check_count(request.output_count, model_.outputs, "output");
  check_order(model_);
  if (request.input_count > 0) required(request.inputs, "inputs");
  inputs_.reserve(request.input_count);
  for (std::size_t i = 0; i < request.input_count; ++i)
    inputs_.push_back(read_input(request.inputs[i], model_.inputs[i]));
  staged_.reserve(request.input_count + request.output_count);

  if (model_.state.empty()) return;
  turn_ = std::unique_lock(model_.turn);
  earlier_state_.reserve(model_.state.size());
  for (const Variable& variable : model_.state) earlier_state_.push_back(variable.value());
}

Call::~Call() {
  for (std::size_t i = 0; i < earlier_state_.size(); ++i) model_.state[i].assign(earlier_state_[i]);
}

void Call::run() {
  model_.model.call(inputs_, outputs_);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const tapegrad_buffer* buffer = wanted(output_buffers_, i);
    if (!buffer) continue;
    const Role role{"the output", model_.outputs[i]};
    check_buffer(*buffer, outputs_[i].dtype(), outputs_[i].shape(), role);
    stage(*buffer, outputs_[i], role);
  }
}

void Call::stage(const tapegrad_buffer& buffer, const Tensor& value, const Role& role) {
  staged_.push_back({buffer.data, Elements(value, dtype_from(buffer.dtype), role)});
}

void Call::commit() noexcept {
  for (const auto& [destination, elements] : staged_) elements.copy_to(destination);
  earlier_state_.clear();
}

}  // namespace tapegrad::capi

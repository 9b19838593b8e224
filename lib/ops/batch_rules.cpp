#include "ops/batch_rules.hpp"

#include <algorithm>

#include "ops/op.hpp"

namespace tapegrad {

std::int64_t BatchedCall::batch_size() const { return state_->size; }
std::size_t BatchedCall::input_count() const { return state_->inputs.size(); }

const Tensor& BatchedCall::input(std::size_t index) const {
  if (index >= input_count()) {
    detail::fail<ValueError>(state_->op.name, "its batching rule asked for input ", index, ", but it has ",
                             input_count(), ".");
  }
  return state_->inputs[index];
}

bool BatchedCall::is_batched(std::size_t input) const {
  const int rank = this->input(input).rank();
  return rank > state_->logical[input]->rank();
}

Tensor BatchedCall::batched_input(std::size_t index) const {
  const Tensor& x = input(index);
  return is_batched(index) ? x : broadcast_to(x, detail::with_batch(*this, x.shape()));
}

namespace detail {
namespace {

void run_on(const BatchedCall& call, const void* op, const auto& input_for) {
  pool::Vector<Tensor> inputs(call.input_count());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = input_for(i);
  run_again(call, op, inputs);
}

}  // namespace

const void* BatchedCallAccess::attributes(const BatchedCall& call) { return state(call).attributes; }

void BatchedCallAccess::deliver(const BatchedCall& call, std::span<Tensor> results) {
  if (std::ranges::none_of(results, &Tensor::defined)) return;
  BatchedCallState& own = state(call);
  const std::span outputs = own.computation.resize(own.computation.result, results.size());
  if (outputs.size() != results.size()) {
    fail<ValueError>(own.op.name, "its batching rule returned ", results.size(), " tensors for ", outputs.size(),
                     " outputs.");
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].defined() || results[i].rank() == 0 || results[i].shape()[0] != own.size) {
      fail<ShapeError>(own.op.name, "its batching rule returned ", results[i], " for ", own.size,
                       " examples. Each output needs them along its first axis.");
    }
    outputs[i] = own.op.own_rules ? std::move(results[i]) : with_fresh_id(std::move(results[i]));
  }
  own.outputs = outputs;
}

Tensor with_example_rank(Tensor physical, int rank) {
  if (physical.rank() > rank) return physical;
  Shape shape = physical.shape();
  while (rank_of(shape) <= rank) shape = with_axis(shape, 1, 1);
  return reshape(physical, shape);
}

void run_again(const BatchedCall& call, const void* op, std::span<const Tensor> inputs) {
  BatchedCallState& state = BatchedCallAccess::state(call);
  state.outputs = invoke(state.op, op, inputs, state.computation);
}

void run_on_batch(const BatchedCall& call, const void* op) {
  run_on(call, op, [&](std::size_t i) { return call.batched_input(i); });
}

Tensor merged_batch(const Tensor& physical) {
  const Shape& shape = physical.shape();
  return reshape(physical, with_length(without_axis(shape, 0), 0, shape[0] * shape[1]));
}

Tensor split_batch(const BatchedCall& call, const Tensor& merged, std::int64_t count) {
  return reshape(merged, with_batch(call, with_length(merged.shape(), 0, count)));
}

void run_on_merged_batch(const BatchedCall& call, const void* op) {
  run_on(call, op, [&](std::size_t i) { return merged_batch(call.batched_input(i)); });
  for (Tensor& output : outputs_of(call)) output = split_batch(call, output, example_shape(call)[0]);
}

void batch_leading(const BatchedCall& call) { run_on_batch(call, BatchedCallAccess::attributes(call)); }

void batch_broadcasting(const BatchedCall& call) {
  int rank = 0;
  for (std::size_t i = 0; i < call.input_count(); ++i) rank = std::max(rank, rank_of(example_shape(call, i)));
  run_on(call, BatchedCallAccess::attributes(call),
         [&](std::size_t i) { return call.is_batched(i) ? with_example_rank(call.input(i), rank) : call.input(i); });
}

void batch_elementwise(const BatchedCall& call) {
  Shape shape;
  for (std::size_t i = 0; i < call.input_count(); ++i) {
    const auto common = broadcast(shape, example_shape(call, i));
    if (!common) return;
    shape = *common;
  }
  const Shape whole = with_batch(call, shape);
  run_on(call, BatchedCallAccess::attributes(call), [&](std::size_t i) {
    const Tensor x = call.is_batched(i) ? with_example_rank(call.input(i), rank_of(shape)) : call.input(i);
    return x.shape() == whole ? x : broadcast_to(x, whole);
  });
}

}  // namespace detail
}  // namespace tapegrad

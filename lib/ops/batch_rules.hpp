// What the library's batching rules are made of. Most run their own op again on the physical tensors, with attributes
// that allow for the new first axis. A rule that runs nothing, or meets a `ShapeError` as at the greatest rank, leaves
// the call to a loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <tapegrad/ops/batched_call.hpp>

#include "core/batched.hpp"

namespace tapegrad::detail {

struct BatchedCallState {
  const OpDefinition& op;
  const void* attributes;
  const Computation& computation;
  std::int64_t size;
  Inputs logical;
  pool::Vector<Tensor> inputs;
  std::span<Tensor> outputs = {};  // physical ones, but for those of rank 0, which all the examples share
};

/// The outputs that the rule has given so far.
inline std::span<Tensor> outputs_of(const BatchedCall& call) { return BatchedCallAccess::state(call).outputs; }

/// The shape of an input for one example.
inline const Shape& example_shape(const BatchedCall& call, std::size_t input = 0) {
  return BatchedCallAccess::state(call).logical[input]->shape();
}

/// `shape` with the examples' axis in front.
inline Shape with_batch(const BatchedCall& call, const Shape& shape) { return with_axis(shape, 0, call.batch_size()); }

/// `physical` with axes of length 1 after its first, so that its examples broadcast as if they had `rank` axes.
Tensor with_example_rank(Tensor physical, int rank);

/// Gives the outputs of the call's op on `inputs`, with `op` for its attributes. That must have the op's own type.
void run_again(const BatchedCall& call, const void* op, std::span<const Tensor> inputs);

/// The same on all the call's inputs, each with the examples along its first axis.
void run_on_batch(const BatchedCall& call, const void* op);

/// The same, for an op on a batch of images or sequences, with the examples merged into that first axis.
void run_on_merged_batch(const BatchedCall& call, const void* op);
/// Does and undoes that merging for one tensor, whose examples each have `count` along their first axis.
Tensor merged_batch(const Tensor& physical);
Tensor split_batch(const BatchedCall& call, const Tensor& merged, std::int64_t count);

/// The rule of an op that takes any number of leading axes, and treats them alike in every input.
void batch_leading(const BatchedCall& call);

/// The rule of an op that broadcasts its inputs against one another.
void batch_broadcasting(const BatchedCall& call);

/// The rule of an elementwise op whose `compute` may count on inputs of one shape.
void batch_elementwise(const BatchedCall& call);

}  // namespace tapegrad::detail

// What an op's batching rule is given under vmap. docs/custom-ops.md has an example.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include <tapegrad/dispatch/op.hpp>

namespace tapegrad {

namespace detail {
struct BatchedCallState;
struct BatchedCallAccess;
}  // namespace detail

/// One call of an op on all the examples of a batch. An op's `batched(const BatchedCall&)` returns what its `compute`
/// does, with a new first axis for the examples. An undefined tensor or an empty list leaves the call to a loop.
class TAPEGRAD_API BatchedCall {
 public:
  /// How many examples there are.
  std::int64_t batch_size() const;
  /// How many inputs the call has.
  std::size_t input_count() const;

  /// Whether an input differs between the examples. At least one does.
  bool is_batched(std::size_t input) const;
  /// An input, with a first axis for the examples only if it `is_batched`.
  const Tensor& input(std::size_t index = 0) const;
  /// An input with a first axis for the examples, along which a shared one is broadcast.
  Tensor batched_input(std::size_t index = 0) const;

 private:
  friend struct detail::BatchedCallAccess;

  explicit BatchedCall(detail::BatchedCallState& state) : state_(&state) {}

  detail::BatchedCallState* state_;
};

namespace detail {

struct TAPEGRAD_API BatchedCallAccess {
  static BatchedCall make(BatchedCallState& state) { return BatchedCall(state); }
  static BatchedCallState& state(const BatchedCall& call) { return *call.state_; }
  static const void* attributes(const BatchedCall& call);
  /// Moves a rule's results to the outputs of the call.
  static void deliver(const BatchedCall& call, std::span<Tensor> results);
};

/// The library's own rules deliver their results themselves, and return nothing.
template <class Op>
constexpr OpDefinition::BatchRule batch_rule_of() {
  if constexpr (requires(const Op& op, const BatchedCall& call) { op.batched(call); }) {
    return [](const BatchedCall& call) {
      const Op& op = *static_cast<const Op*>(BatchedCallAccess::attributes(call));
      if constexpr (std::is_void_v<decltype(op.batched(call))>) {
        op.batched(call);
      } else {
        auto results = op.batched(call);
        BatchedCallAccess::deliver(call, outputs_in(results));
      }
    };
  } else {
    return nullptr;
  }
}

}  // namespace detail
}  // namespace tapegrad

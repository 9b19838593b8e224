// The tensors that a function sees under vmap. Each is a "logical" tensor, with the shape of one example, that stands
// for a "physical" one with all the examples along its first axis. Under nested vmaps that is batched in its turn.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <tapegrad/core/error.hpp>

#include "core/block.hpp"

namespace tapegrad::detail {

/// What code gets that needs the elements of a batched tensor. Some callers then try one example at a time.
class BatchedReadout final : public ValueError {
 public:
  using ValueError::ValueError;
};

/// The recipe of a logical tensor, which is never written out.
class Batched final : public Deferred {
 public:
  Batched(Tensor all_examples, std::uint64_t level_id)
      : Deferred(/*is_batched=*/true), physical(std::move(all_examples)), level(level_id) {}

  [[noreturn]] const Tensor& dense() const override;
  bool is_written_out() const override { return false; }

  /// An example of the greatest rank leaves no room for another axis, and is flattened here.
  Tensor physical;
  const std::uint64_t level;  // the id of its `BatchLevel`
};

/// The recipe of `tensor` if it is batched, or else null.
inline Batched* batched_of(const Tensor& tensor) {
  const auto* recipe = tensor.defined() ? recipe_of(tensor) : nullptr;
  return recipe && (*recipe)->is_batched() ? static_cast<Batched*>(recipe->get()) : nullptr;
}

inline bool any_batched(const std::same_as<Tensor> auto&... tensors) { return (batched_of(tensors) || ...); }

/// A logical tensor of `shape`, with a fresh identity.
Tensor make_batched(Tensor physical, std::uint64_t level, const Shape& shape);

/// The physical tensor of `tensor` if it is batched, or else null. Following it gives each of its layers in turn.
inline const Tensor* layer_below(const Tensor& tensor) {
  const Batched* batched = batched_of(tensor);
  return batched ? &batched->physical : nullptr;
}

/// An ordinary tensor with the elements of `tensor` for every example of every level. That is `tensor` itself outside
/// vmap. It serves a check of the elements, or a choice between two ways to the same result.
inline const Tensor& whole_batch(const Tensor& tensor) {
  const Tensor* below = layer_below(tensor);
  return below ? whole_batch(*below) : tensor;
}

/// `map` of the whole batch, batched as `tensor` is. It must keep the shape, and no derivative flows through it.
template <class Map>
Tensor map_whole_batch(const Tensor& tensor, const Map& map) {
  const Batched* batched = batched_of(tensor);
  return batched ? make_batched(map_whole_batch(batched->physical, map), batched->level, tensor.shape()) : map(tensor);
}

/// Each fails in the name of `op` if `tensor` is batched, and says why that will not do.
void check_not_read_in_batch(std::string_view op, const Tensor& tensor);
void check_not_stored_in_batch(std::string_view op, const Tensor& tensor);
void check_gives_no_shape_in_batch(std::string_view op, const Tensor& tensor);

}  // namespace tapegrad::detail

#include "autodiff/batching/level.hpp"

#include <algorithm>

#include "ops/op.hpp"

namespace tapegrad::detail {

Level::Level(std::int64_t count) : Level(Identity{{fresh_id(), count, 0}, /*draws=*/false}) { batches_seeds_ = true; }

Level::Level(const Identity& identity)
    : BatchLevel(identity.examples.level, identity.examples.count), identity_(identity) {
  if (!identity.draws) return;
  DrawsFor all = draws_outside();
  all.push_back(identity.examples);
  draws_.emplace(std::move(all));
}

Shape Level::physical_shape(const Shape& shape) const {
  return rank_of(shape) < max_rank ? with_axis(shape, 0, size()) : Shape{size(), size_of(shape)};
}

Tensor Level::wrap(Tensor physical) const {
  const Shape shape = without_axis(physical.shape(), 0);
  return wrap(std::move(physical), shape);
}

Tensor Level::wrap(Tensor physical, const Shape& shape) const {
  if (newer_level("vmap", physical, this) != this) {
    fail<ValueError>("vmap", "an op used a value of an inner vmap, or drew random numbers there, though none of its ",
                     "inputs belongs to that vmap. Pass the value to the op as an input.");
  }
  return make_batched(std::move(physical), id(), shape);
}

Tensor Level::unwrap(const Tensor& logical) const {
  if (const Batched* batched = find(logical)) return batched->physical;
  const NoOverrides plain;
  const Shape shape = physical_shape(logical.shape());
  return broadcast_to(with_shape(logical, without_axis(shape, 0)), shape);
}

Tensor Level::total(const Tensor& logical) const {
  const NoOverrides plain;
  return with_shape(sum(unwrap(logical), 0), logical.shape());
}

std::span<Tensor> Level::compute(const OpDefinition& op, const void* attributes, Inputs inputs,
                                 const Computation& computation) const {
  const OpDefinition::BatchRule rule = op.batch ? op.batch : op.elementwise ? batch_elementwise : nullptr;
  const auto is_flattened = [this](const Tensor* input) { return input->rank() == max_rank && find(*input); };
  if (!rule || std::ranges::any_of(inputs, is_flattened)) return loop_op(op, attributes, inputs, computation);

  BatchedCallState state{op, attributes, computation, size(), inputs, pool::Vector<Tensor>(inputs.size())};
  for (std::size_t i = 0; i < inputs.size(); ++i) state.inputs[i] = find(*inputs[i]) ? unwrap(*inputs[i]) : *inputs[i];
  try {
    const DrawScope as_a_whole(op.own_rules ? DrawsFor() : draws_outside());
    rule(BatchedCallAccess::make(state));
  } catch (const ShapeError&) {
    // The loop needs one axis fewer. If it fails too, its error has the shapes that the caller knows.
    if (!op.own_rules && op.batch) throw;
    state.outputs = {};
  }
  if (state.outputs.empty()) return loop_op(op, attributes, inputs, computation);
  for (Tensor& output : state.outputs) {
    if (find(output)) {
      fail<ValueError>(op.name,
                       "it computed with a value that differs between the examples of vmap, but is not one of ",
                       "its inputs. Pass that to run_op.");
    }
    if (output.rank() > 0) output = wrap(std::move(output));
  }
  return state.outputs;
}

DrawsFor Level::draws_outside() const {
  DrawsFor others = current_draws();
  std::erase_if(others, [this](const Examples& examples) { return examples.level == id(); });
  return others;
}

}  // namespace tapegrad::detail

#include "autodiff/recording.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace tapegrad::detail {
namespace {

constexpr std::uint32_t most_nodes = (1U << 29U) - 1;

}  // namespace

// Most results have the shape of an input, and share its record of it.
inline Slot* Recording::make_slot(const Tensor& tensor, const Slot* similar, std::size_t position, bool tracked,
                                  bool from_own_gradient) {
  const Block& block = block_of(tensor);
  const Shape* shape = similar && *similar->shape == block.shape ? similar->shape : arena_.make<Shape>(block.shape);
  return new (arena_.allocate(sizeof(Slot))) Slot{{shape, 0, block.dtype, block.device},
                                                  {},
                                                  0,
                                                  static_cast<std::uint32_t>(position) & most_nodes,
                                                  tracked,
                                                  false,
                                                  from_own_gradient};
}

Slot& Recording::add_leaf(const Tensor& tensor) {
  Slot* slot = make_slot(tensor, nullptr, nodes_.size(), true);
  slots_.insert(id_of(tensor), slot);
  return *slot;
}

// The usual counts are known at compile time, which unrolls the loops.
void Recording::add(const Application& application) {
  const auto& [op, attributes, inputs, outputs] = application;
  if (outputs.size() == 1 && inputs.size() == 2) return add(op, attributes, inputs.first<2>(), outputs.first<1>());
  if (outputs.size() == 1 && inputs.size() == 1) return add(op, attributes, inputs.first<1>(), outputs.first<1>());
  add(op, attributes, inputs, outputs);
}

template <std::size_t InputCount, std::size_t OutputCount>
[[gnu::flatten]] void Recording::add(const OpDefinition& op, const void* attributes,
                                     std::span<const Tensor* const, InputCount> inputs,
                                     std::span<const Tensor, OutputCount> outputs) {
  std::array<Slot*, 3> first_slots{};  // spares most ops a second look-up
  const Slot* similar = nullptr;
  Keeps keeps = Keeps::nothing;
  bool from_own_gradient = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Slot* slot = find(*inputs[i]);
    if (!slot) continue;
    if (i < first_slots.size()) first_slots[i] = slot;
    if (!similar) similar = slot;
    keeps = keeps | op.keeps_for(i);
    from_own_gradient |= slot->from_own_gradient != 0;
  }
  const auto floating = [](const Tensor& tensor) { return is_floating(block_of(tensor).dtype); };
  if (!similar || std::ranges::none_of(outputs, floating)) return;
  if (nodes_.size() == most_nodes) fail<GradientError>(op.name, "a tape holds at most ", most_nodes, " ops.");

  // The node stays released, and so inert, until nothing more can throw.
  const std::size_t ports = inputs.size() + outputs.size();
  Node* node = new (arena_.allocate(sizeof(Node) + ports * sizeof(Port) + op.attribute_size))
      Node{nullptr, static_cast<std::uint32_t>(inputs.size()), static_cast<std::uint32_t>(outputs.size())};
  Port* port = node->ports().data();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Slot* slot = i < first_slots.size() ? first_slots[i] : find(*inputs[i]);
    new (port++) Port{{}, slot || op.elementwise ? slot : make_slot(*inputs[i], similar, 0, false)};
  }
  for (const Tensor& output : outputs) {
    new (port++) Port{{}, make_slot(output, similar, nodes_.size() + 1, floating(output), from_own_gradient)};
  }
  nodes_.push_back(node);
  if (op.copy_attributes) op.copy_attributes(attributes, node->attributes());
  node->op = &op;

  port = node->ports().data();
  for (std::size_t i = 0; i < inputs.size(); ++i, ++port) {
    if (keeps_input(keeps, i) || !floating(*inputs[i])) new (&port->kept) Tensor(*inputs[i]);
  }
  for (const Tensor& output : outputs) {
    if (keeps_output(keeps) || !floating(output)) new (&port->kept) Tensor(output);
    if (floating(output)) slots_.insert(id_of(output), slot_of(*port));
    ++port;
  }
}

std::uint32_t Recording::next_pass() {
  if (passes_ == UINT32_MAX) fail<GradientError>("gradient", "a tape answers at most ", passes_, " times. Reset it.");
  return ++passes_;
}

void Recording::clear() noexcept {
  for (Node* node : nodes_) node->release();
  pool::Vector<Node*>().swap(nodes_);
  slots_.clear();
  arena_.clear();
  passes_ = 0;
}

}  // namespace tapegrad::detail

#include "autodiff/recording.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "dispatch/strays.hpp"

namespace tapegrad::detail {
namespace {

constexpr std::uint32_t most_nodes = (1U << 29U) - 1;

bool floating(const Tensor& tensor) { return is_floating(block_of(tensor).dtype); }
bool is_kept(Keeps keeps, std::size_t place, const Tensor& input) {
  return keeps_input(keeps, place) || !floating(input);
}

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
  slots_[id_of(tensor)] = slot;
  return *slot;
}

[[gnu::flatten]] void Recording::add(const Application& application) {
  const auto& [op, attributes, inputs, outputs] = application;
  if (nodes_.size() == most_nodes) fail<GradientError>(op.name, "a tape holds at most ", most_nodes, " ops.");
  if (op.elementwise && !op.copy_attributes && outputs.size() == 1 && floating(outputs[0])) {
    if (inputs.size() == 2) return add_plain<2>(op, inputs, outputs[0]);
    if (inputs.size() == 1) return add_plain<1>(op, inputs, outputs[0]);
  }
  add_any(application);
}

// `add_any` in a straight line, for the elementwise ops without attributes that scalar programs are made of.
template <std::size_t Arity>
[[gnu::always_inline]] inline void Recording::add_plain(const OpDefinition& op, Inputs inputs, const Tensor& output) {
  const Tensor& first = *inputs[0];
  const Tensor& last = *inputs[Arity - 1];
  Slot* const first_slot = find(first);
  Slot* const last_slot = Arity == 1 ? first_slot : find(last);
  if (!first_slot && !last_slot) return;
  const Keeps keeps = (first_slot ? op.keeps[0] : Keeps::nothing) | (last_slot ? op.keeps[Arity - 1] : Keeps::nothing);
  const bool own = (first_slot && first_slot->from_own_gradient) || (last_slot && last_slot->from_own_gradient);

  Slot* const slot = make_slot(output, first_slot ? first_slot : last_slot, nodes_.size() + 1, true, own);
  Slot*& entry = slots_[id_of(output)];
  Node* const node = new (arena_.allocate(sizeof(Node) + (Arity + 1) * sizeof(Port))) Node{&op, Arity, 1};
  nodes_.push_back(node);
  entry = slot;
  claim_result(output);
  auto* ports = reinterpret_cast<Port*>(node + 1);
  new (ports) Port{is_kept(keeps, 0, first) ? first : Tensor(), first_slot};
  if constexpr (Arity == 2) new (ports + 1) Port{is_kept(keeps, 1, last) ? last : Tensor(), last_slot};
  new (ports + Arity) Port{keeps_output(keeps) ? output : Tensor(), slot};
}

[[gnu::noinline]] void Recording::add_any(const Application& application) {
  const auto& [op, attributes, inputs, outputs] = application;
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
  if (!similar || std::ranges::none_of(outputs, floating)) return;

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
    if (is_kept(keeps, i, *inputs[i])) new (&port->kept) Tensor(*inputs[i]);
  }
  for (const Tensor& output : outputs) {
    if (keeps_output(keeps) || !floating(output)) new (&port->kept) Tensor(output);
    if (floating(output)) {
      slots_[id_of(output)] = slot_of(*port);
      claim_result(output);
    }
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

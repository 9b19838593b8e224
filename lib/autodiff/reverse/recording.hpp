// What a tape holds: an entry for each value that it tracks, and a node for each op between them, in program order.
#pragma once

#include <cstdint>
#include <span>

#include "autodiff/reverse/id_map.hpp"
#include "core/block.hpp"
#include "dispatch/recorder.hpp"

namespace tapegrad::detail {

struct TapeEntry : ValueInfo {
  Tensor gradient;                      // summed so far, during a backward pass
  std::uint32_t reached_in;             // the last pass whose target depends on it
  std::uint32_t position : 29;          // how many nodes there were once it existed; only later ones can use it
  std::uint32_t tracked : 1;            // if not, it only tells a rule the shape of a constant
  std::uint32_t is_source : 1;          // of the present pass
  std::uint32_t from_own_gradient : 1;  // it depends on a gradient that this tape gave
};

inline TapeEntry* entry_of(const Port& port) { return static_cast<TapeEntry*>(port.info); }

/// Its ports and then its op's attributes follow it in the arena.
struct Node {
  const OpDefinition* op;  // null once released
  std::uint32_t input_count;
  std::uint32_t output_count;

  std::span<Port> ports() { return {reinterpret_cast<Port*>(this + 1), input_count + output_count}; }
  std::span<Port> inputs() { return ports().first(input_count); }
  std::span<Port> outputs() { return ports().subspan(input_count); }
  void* attributes() { return ports().data() + ports().size(); }

  /// Lets go of the tensors and attributes that it keeps. A caller that knows the number of ports may say so.
  template <std::size_t PortCount = std::dynamic_extent>
  void release() noexcept {
    if (!op) return;
    const std::span<Port, PortCount> all(ports());
    const std::size_t count = all.size();
#pragma GCC unroll 3
    for (std::size_t i = 0; i < count; ++i) {
      if (all[i].kept.defined()) all[i].kept = {};
    }
    if (const auto destroy = std::exchange(op, nullptr)->destroy_attributes) destroy(attributes());
  }
};

class Recording {
 public:
  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { clear(); }

  TapeEntry* find(const Tensor& tensor) const { return entries_.find(id_of(tensor)); }
  std::span<Node* const> nodes() const { return nodes_; }

  /// Tracks a tensor that no recorded op made.
  TapeEntry& add_leaf(const Tensor& tensor);
  /// Adds a node if any input is tracked, keeping only what the derivatives by those inputs need.
  void add(const Application& application);
  /// Numbers a new backward pass. Marks that entries carry from older ones then mean nothing.
  std::uint32_t next_pass();
  void clear() noexcept;

 private:
  template <std::size_t Arity>
  void add_plain(const OpDefinition& op, Inputs inputs, const Tensor& output);
  void add_any(const Application& application);
  TapeEntry* make_entry(const Tensor& tensor, const TapeEntry* similar, std::size_t position, bool tracked,
                        bool from_own_gradient = false);

  Arena arena_;
  IdMap<TapeEntry> entries_;
  pool::Vector<Node*> nodes_;
  std::uint32_t passes_ = 0;
};

}  // namespace tapegrad::detail

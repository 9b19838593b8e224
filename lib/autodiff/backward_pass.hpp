#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "autodiff/recording.hpp"

namespace tapegrad::detail {

/// One replay of a recording, from some targets to some sources. A null slot is a value that the tape does not track.
///
/// Nodes are in program order, so three scans of one stretch of them do all the work, with no sort and no recursion:
/// backwards to mark what the targets depend on, forwards to mark which of those depend on a source, and backwards
/// again to run the rules of what has both marks.
class BackwardPass {
 public:
  /// Called once for each source with its place in the list, and its gradient, which is undefined if it is zero.
  using Delivery = std::function<void(std::size_t source, const Tensor& gradient)>;

  /// Marks the paths. It changes nothing that a later pass would see.
  BackwardPass(Recording& recording, std::span<Slot* const> targets, std::span<Slot* const> sources);
  BackwardPass(const BackwardPass&) = delete;
  BackwardPass& operator=(const BackwardPass&) = delete;
  ~BackwardPass();

  bool connected(const Slot* source) const { return source && source->reached_in == pass_; }

  /// Runs the rules, starting from one cotangent for each target. If `release`, nodes let go of their tensors as it
  /// passes them. If `early`, each gradient is delivered as soon as it is final, and otherwise at the end.
  void run(std::span<Tensor> cotangents, bool release, bool early, const Delivery& deliver);

 private:
  struct Due {
    std::size_t after_node;
    std::size_t source;
  };

  bool wanted(const Port& port) const { return port.trace && port.trace->wanted_in == pass_; }
  bool reached(Node& node) const;
  pool::Vector<Due> schedule(bool early) const;
  void propagate(Node& node);
  void propagate_any(Node& node);
  template <std::size_t InputCount, std::size_t OutputCount>
  void propagate(Node& node, std::span<Tensor, InputCount> gradients, std::span<Tensor, OutputCount> cotangents);

  std::span<Node* const> nodes_;
  std::span<Slot* const> targets_;
  std::span<Slot* const> sources_;
  std::uint32_t pass_;
  std::size_t begin_, end_ = 0;
  bool interrupted_ = false;
};

}  // namespace tapegrad::detail

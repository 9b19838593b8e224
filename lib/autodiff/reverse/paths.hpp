#pragma once

#include <cstdint>
#include <span>

#include "autodiff/reverse/recording.hpp"

namespace tapegrad::detail {

/// The nodes of a recording that lie between some sources and some targets. A null entry is a value that is not
/// tracked.
///
/// Nodes are in program order, so two scans find them, with no sort and no recursion: backwards to mark what the
/// targets depend on, and forwards to mark which of those depend on a source. The marks hold until the next `Paths`.
class Paths {
 public:
  Paths(Recording& recording, std::span<TapeEntry* const> targets, std::span<TapeEntry* const> sources,
        RuleContext context);
  Paths(const Paths&) = delete;
  Paths& operator=(const Paths&) = delete;
  ~Paths() = default;

  bool connected(const TapeEntry* source) const { return source && source->reached_in == pass_; }
  bool wanted(const ValueInfo* entry) const { return entry && entry->wanted_in == pass_; }

  /// The places of the nodes in the recording, from the last to the first.
  std::span<const std::uint32_t> places() const { return places_; }
  Node& node(std::size_t place) const { return *nodes_[place]; }
  /// Makes every node that is on no path let go of its tensors.
  void release_others() const;

  OpCall call_of(Node& node) const {
    return OpCallAccess::make(*node.op, node.attributes(), node.inputs(), node.outputs(), pass_, context_);
  }

  /// The place of the first node with an infinite slope, or `none`. That looks at the values that nodes keep.
  std::size_t first_singular() const;
  static constexpr std::size_t none = SIZE_MAX;

 private:
  void mark_reached(std::span<TapeEntry* const> targets, std::size_t begin);
  void keep_wanted();

  std::span<Node* const> nodes_;
  std::uint32_t pass_;
  RuleContext context_;
  pool::Vector<std::uint32_t> places_;
  pool::Vector<std::uint32_t> suspects_;  // of ops that can be singular, from the first
};

}  // namespace tapegrad::detail

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "autodiff/reverse/partial_sums.hpp"
#include "autodiff/reverse/paths.hpp"
#include "autodiff/reverse/singular_pass.hpp"

namespace tapegrad::detail {

/// One replay of a recording, which runs the reverse rules of the nodes on the paths from some sources to some targets.
class BackwardPass {
 public:
  /// Called once for each source with its place in the list, and its gradient, which is undefined if it is zero.
  using Delivery = std::function<void(std::size_t source, const Tensor& gradient)>;

  struct Options {
    bool release;  // whether nodes let go of their tensors as it passes them
    bool early;    // whether each gradient is delivered as soon as it is final, and not at the end
    Reach* zeros;  // of the cotangents and the gradients, if this pass is part of another that tells zeros apart
  };

  /// Marks the paths. It changes nothing that a later pass would see.
  BackwardPass(Recording& recording, std::span<TapeEntry* const> targets, std::span<TapeEntry* const> sources,
               RuleContext context);
  BackwardPass(const BackwardPass&) = delete;
  BackwardPass& operator=(const BackwardPass&) = delete;
  ~BackwardPass();

  bool connected(const TapeEntry* source) const { return paths_.connected(source); }

  /// Runs the rules, starting from one cotangent for each target.
  void run(std::span<Tensor> cotangents, const Options& options, const Delivery& deliver);

 private:
  struct Due {
    std::size_t after_steps;
    std::size_t source;
  };

  void seed(std::span<Tensor> cotangents, const Reach* zeros);
  pool::Vector<Due> schedule(bool early) const;
  void run_rules(std::span<const std::uint32_t> places, std::size_t first_singular, bool release);
  template <std::size_t InputCount>
  void propagate_few(Node& node, bool release);
  void propagate_any(Node& node, bool needs_reach);
  template <std::size_t InputCount, std::size_t OutputCount>
  void propagate(Node& node, std::span<Tensor, InputCount> gradients, std::span<Tensor, OutputCount> cotangents,
                 const auto& run_rule);

  Paths paths_;
  std::span<TapeEntry* const> targets_;
  std::span<TapeEntry* const> sources_;
  PartialSums sums_;
  std::optional<SingularPass> singular_;
  bool interrupted_ = false;
};

}  // namespace tapegrad::detail

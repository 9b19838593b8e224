#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include <tapegrad/nn/sequential.hpp>

#include "nn/roster.hpp"

namespace tapegrad::detail {

/// A layer of a Sequential, with a record of the state that it has outside its members, such as a lambda's captures.
/// State that it holds by value is found by copying the layer. Any other is found when a call uses it.
class SequentialLayer {
 public:
  explicit SequentialLayer(std::unique_ptr<AnyLayer> layer);
  /// The copy has the same handles, but no rosters.
  SequentialLayer(const SequentialLayer& other);
  SequentialLayer& operator=(const SequentialLayer&) = delete;
  ~SequentialLayer() = default;

  /// Throws if the call uses state that a kept roster misses.
  Tensor call(Tensor x, nn::Mode mode);
  void show(std::string_view name, nn::Members& visit) { layer_->show(name, visit); }

  /// The live handles outside its members that have been found so far.
  std::vector<WeakHandle> unlisted_handles() const;
  bool has_drawn_from_default_generator() const { return has_drawn_from_default_generator_; }

  /// Keeps `roster` for checking later calls, in place of any earlier one for the same operation.
  void keep(std::shared_ptr<const Roster> roster);

  /// Whether this thread is within a layer that takes no mode, though its Sequential is in training.
  static bool is_training_without_mode();

 private:
  class Uses;

  bool is_known(const void* identity) const;
  void learn(std::vector<WeakHandle> handles);

  const std::unique_ptr<AnyLayer> layer_;
  std::atomic<bool> has_drawn_from_default_generator_ = false;

  mutable std::mutex mutex_;
  std::vector<const void*> members_;  // sorted identities; out of date if a nested Sequential has grown since
  std::map<const void*, WeakHandle> unlisted_;
  std::map<std::string_view, std::shared_ptr<const Roster>> rosters_;
};

}  // namespace tapegrad::detail

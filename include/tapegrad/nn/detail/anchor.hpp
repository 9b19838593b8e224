#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include <tapegrad/core/export.hpp>

namespace tapegrad::detail {

/// A base that lets others find an object for as long as it lives, even after a move. A copy is another object, and so
/// is one that has been assigned to. Its names are visible in every module, where short ones would hide others.
class TAPEGRAD_API ModuleAnchor {
 public:
  ModuleAnchor() = default;
  ModuleAnchor(const ModuleAnchor& /*other*/) noexcept {}
  ModuleAnchor(ModuleAnchor&& other) noexcept { take_anchor(std::move(other.anchor_)); }
  ModuleAnchor& operator=(const ModuleAnchor& other) noexcept {
    if (this != &other) take_anchor(nullptr);
    return *this;
  }
  ModuleAnchor& operator=(ModuleAnchor&& other) noexcept {
    take_anchor(std::move(other.anchor_));
    return *this;
  }
  ~ModuleAnchor() { take_anchor(nullptr); }

 protected:
  /// A pointer to the object, which becomes null when that is gone.
  std::shared_ptr<const ModuleAnchor* const> module_anchor() const;

  /// Whether a trial copy has shown that its list of trainable variables is whole. A training loop asks at every step.
  mutable std::atomic<bool> module_lists_all_ = false;

 private:
  void take_anchor(std::shared_ptr<const ModuleAnchor*> place) noexcept {
    if (anchor_) *anchor_ = nullptr;
    module_lists_all_ = false;
    anchor_ = std::move(place);
    if (anchor_) *anchor_ = this;
  }

  mutable std::shared_ptr<const ModuleAnchor*> anchor_;
};

}  // namespace tapegrad::detail

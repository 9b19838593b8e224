#include <tapegrad/nn/detail/anchor.hpp>

#include <mutex>

#include "core/process_locks.hpp"

namespace tapegrad::detail {

std::shared_ptr<const ModuleAnchor* const> ModuleAnchor::module_anchor() const {
  const std::scoped_lock lock(mutex_of(ProcessLock::anchors));
  if (!anchor_) anchor_ = std::make_shared<const ModuleAnchor*>(this);
  return anchor_;
}

}  // namespace tapegrad::detail

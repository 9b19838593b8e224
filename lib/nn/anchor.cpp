#include <tapegrad/nn/detail/anchor.hpp>

#include <mutex>

#include "core/lasting.hpp"

namespace tapegrad::detail {

std::shared_ptr<const ModuleAnchor* const> ModuleAnchor::module_anchor() const {
  static Lasting<std::mutex> mutex;
  const std::scoped_lock lock(*mutex);
  if (!anchor_) anchor_ = std::make_shared<const ModuleAnchor*>(this);
  return anchor_;
}

}  // namespace tapegrad::detail

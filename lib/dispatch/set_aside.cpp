#include "dispatch/set_aside.hpp"

#include "dispatch/interceptor.hpp"
#include "dispatch/recorder.hpp"

namespace tapegrad::detail {

SetAside::SetAside(std::uint64_t first) : first_(first), paused_(listening_recorders()) {
  std::erase_if(paused_, [&](const auto& other) { return other->serial() < first || other->role() == Role::tape; });
  for (const auto& recorder : paused_) recorder->pause();
  count_asides(1);
}

SetAside::~SetAside() {
  count_asides(-1);
  for (const auto& recorder : paused_) recorder->resume();
}

void SetAside::count_asides(int change) const {
  for (Interceptor& interceptor : thread_state.interceptors) {
    if (first_ <= interceptor.serial_ && interceptor.serial_ < past_) interceptor.asides_ += change;
  }
}

}  // namespace tapegrad::detail

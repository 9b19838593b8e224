#include "dispatch/thread_state.hpp"

namespace tapegrad {

[[gnu::tls_model("initial-exec")]] constinit thread_local detail::ThreadState detail::thread_state;

Device default_device() { return detail::thread_state.device; }

DeviceScope::DeviceScope(Device device) : previous_(std::exchange(detail::thread_state.device, device)) {}
DeviceScope::~DeviceScope() { detail::thread_state.device = previous_; }

}  // namespace tapegrad

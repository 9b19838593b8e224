#include "launch/host_fallback.hpp"

#include <mutex>
#include <set>
#include <string>

#include "core/fail.hpp"
#include "core/log.hpp"
#include "core/no_destructor.hpp"
#include "core/process_locks.hpp"
#include "launch/copy.hpp"

namespace tapegrad::kernel {
namespace {

bool is_first_fallback(std::string_view op) {
  static detail::NoDestructor<std::set<std::string, std::less<>>> seen;
  const std::scoped_lock lock(detail::mutex_of(detail::ProcessLock::host_fallbacks));
  return !seen->contains(op) && seen->emplace(op).second;
}

}  // namespace

Tensor through_host(std::string_view op, const Tensor& x) {
  if (!x.device().is_cpu() && is_first_fallback(op)) {
    detail::log_debug(
        detail::message(op, " computes on the host, so it waits for ", x.device(), " and copies from it."));
  }
  return on_device(op, x, Device::cpu());
}

}  // namespace tapegrad::kernel

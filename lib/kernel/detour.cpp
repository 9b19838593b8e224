#include "kernel/detour.hpp"

#include <mutex>
#include <set>
#include <string>

#include "core/fail.hpp"
#include "core/lasting.hpp"
#include "core/log.hpp"
#include "kernel/copy.hpp"

namespace tapegrad::kernel {
namespace {

bool is_first_detour(std::string_view op) {
  static std::mutex mutex;
  static detail::Lasting<std::set<std::string, std::less<>>> seen;
  const std::scoped_lock lock(mutex);
  return !seen->contains(op) && seen->emplace(op).second;
}

}  // namespace

Tensor through_host(std::string_view op, const Tensor& x) {
  if (!x.device().is_cpu() && is_first_detour(op)) {
    detail::log_debug(
        detail::message(op, " computes on the host, so it waits for ", x.device(), " and copies from it."));
  }
  return on_device(op, x, Device::cpu());
}

}  // namespace tapegrad::kernel

#include "dispatch/override.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace tapegrad::detail {

void run_replacement(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
  const auto& handle = *static_cast<const std::shared_ptr<const Override>*>(OpCallAccess::attributes(call));
  std::vector<Tensor> results = handle->replacement.rule(call, {cotangents.begin(), cotangents.end()});
  if (results.size() != gradients.size()) {
    fail<GradientError>(call.name(), "its GradientOverride returned ", results.size(), " gradients for ",
                        gradients.size(), " inputs. Return one for each, undefined for none.");
  }
  std::ranges::move(results, gradients.begin());
}

void add_overrides(const Overrides& added) {
  Overrides*& overrides = thread_state.overrides;
  if (overrides) {
    overrides->insert(overrides->end(), added.begin(), added.end());
  } else if (!added.empty()) {
    overrides = new Overrides(added);
  }
}

void remove_overrides(const void* restored_by) noexcept {
  Overrides*& overrides = thread_state.overrides;
  if (!overrides) return;
  std::erase_if(*overrides, [&](const ActiveOverride& active) {
    return active.restored_by ? active.restored_by == restored_by : active.handle->ended.load();
  });
  if (overrides->empty()) delete std::exchange(overrides, nullptr);
}

std::span<const ActiveOverride> visible_overrides() {
  remove_overrides();  // another thread may have ended one
  const Overrides* overrides = thread_state.overrides;
  if (!overrides) return {};
  const auto hides = [](const ActiveOverride& active) { return !active.handle; };
  return {std::find_if(overrides->rbegin(), overrides->rend(), hides).base(), overrides->end()};
}

std::shared_ptr<const Override> find_override(std::string_view op) {
  const std::span visible = visible_overrides();
  const auto found = std::find_if(visible.rbegin(), visible.rend(),
                                  [&](const ActiveOverride& active) { return active.handle->definition.name == op; });
  return found == visible.rend() ? nullptr : found->handle;
}

}  // namespace tapegrad::detail

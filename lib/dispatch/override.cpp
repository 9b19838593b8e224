#include "dispatch/override.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "core/lasting.hpp"
#include "dispatch/recorder.hpp"
#include "dispatch/registry.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using Handle = std::shared_ptr<const detail::Override>;

// It holds no memory while it is empty, so a thread leaves none behind.
std::vector<Handle>& thread_overrides() {
  thread_local detail::Lasting<std::vector<Handle>> overrides;
  return *overrides;
}

void run_replacement(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
  const Handle& handle = *static_cast<const Handle*>(detail::OpCallAccess::attributes(call));
  std::vector<Tensor> results = handle->replacement.rule(call, {cotangents.begin(), cotangents.end()});
  if (results.size() != gradients.size()) {
    fail<GradientError>(call.name(), "its GradientOverride returned ", results.size(), " gradients for ",
                        gradients.size(), " inputs. Return one for each, undefined for none.");
  }
  std::ranges::move(results, gradients.begin());
}

GradientOverride::PerOutput for_one_output(GradientOverride::Rule rule) {
  if (!rule) return {};
  return {[rule = std::move(rule)](const OpCall& call, const std::vector<Tensor>& cotangents) {
    if (cotangents.size() != 1) {
      fail<GradientError>(call.name(), "it has ", cotangents.size(), " outputs. Use GradientOverride::PerOutput.");
    }
    return rule(call, cotangents[0]);
  }};
}

}  // namespace

GradientOverride::GradientOverride(std::string_view op, Rule rule)
    : GradientOverride(op, for_one_output(std::move(rule))) {}

GradientOverride::GradientOverride(std::string_view op, PerOutput rule) {
  const detail::OpDefinition* original = detail::find_op(op);
  if (!original) {
    fail<ValueError>("GradientOverride", "no op is registered as \"", op,
                     "\". registered_ops() lists the primitive ops, and register_op adds your own.");
  }
  if (!original->differentiable) {
    fail<ValueError>("GradientOverride", op, " is never recorded, since no derivative flows through it. ",
                     "Wrap it in custom_gradient.");
  }
  if (!rule.rule) fail<ValueError>("GradientOverride", "the rule for ", op, " is empty.");

  const detail::OpDefinition definition{
      .name = original->name,
      .broadcasts = original->broadcasts,
      .keeps = {Keeps::all, Keeps::all, Keeps::all},
      .backward = run_replacement,
      .attribute_size = sizeof(Handle),
      .copy_attributes = [](const void* from, void* to) { new (to) Handle(*static_cast<const Handle*>(from)); },
      .destroy_attributes = [](void* handle) { std::destroy_at(static_cast<Handle*>(handle)); }};
  override_ = std::make_shared<detail::Override>(detail::Override{definition, std::move(rule)});
  thread_overrides().push_back(override_);
  ++detail::thread_state.overrides;
}

GradientOverride::~GradientOverride() {
  if (detail::thread_state.overrides == 0) return;
  detail::thread_state.overrides -= static_cast<int>(std::erase(thread_overrides(), override_));
  if (thread_overrides().empty()) thread_overrides() = std::vector<Handle>();
}

const detail::Overrides& detail::active_overrides() { return thread_overrides(); }

detail::ReplacedOverrides::ReplacedOverrides(Overrides others) : set_aside_(std::move(others)) { exchange(); }
detail::ReplacedOverrides::~ReplacedOverrides() { exchange(); }

void detail::ReplacedOverrides::exchange() noexcept {
  thread_overrides().swap(set_aside_);
  thread_state.overrides = static_cast<int>(thread_overrides().size());
}

const Handle* detail::find_override(std::string_view op) {
  const std::vector<Handle>& overrides = thread_overrides();
  const auto found = std::find_if(overrides.rbegin(), overrides.rend(),
                                  [&](const Handle& handle) { return handle->definition.name == op; });
  return found == overrides.rend() ? nullptr : &*found;
}

}  // namespace tapegrad

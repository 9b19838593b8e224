#include <utility>

#include "core/fail.hpp"
#include "dispatch/override.hpp"
#include "ops/registry.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using Handle = std::shared_ptr<const detail::Override>;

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
      .backward = detail::run_replacement,
      .attribute_size = sizeof(Handle),
      .copy_attributes = [](const void* from, void* to) { new (to) Handle(*static_cast<const Handle*>(from)); },
      .destroy_attributes = [](void* handle) { std::destroy_at(static_cast<Handle*>(handle)); }};
  override_ = std::make_shared<detail::Override>(definition, std::move(rule));
  detail::add_overrides({{override_}});
}

GradientOverride::~GradientOverride() {
  override_->ended = true;
  detail::remove_overrides();
}

}  // namespace tapegrad

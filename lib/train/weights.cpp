// Variables in plain safetensors files.
#include <tapegrad/train/checkpoint.hpp>

#include "core/memory_errors.hpp"
#include "dispatch/interceptor.hpp"
#include "io/safetensors_file.hpp"
#include "optim/snapshot.hpp"
#include "train/distinct_names.hpp"
#include "train/divergence.hpp"
#include "train/restoration.hpp"

namespace tapegrad {

void save_weights(const std::filesystem::path& path, const detail::NamedVariables& variables,
                  const SaveOptions& options) {
  constexpr std::string_view op = "save_weights";
  detail::distinct_names(op, variables);
  if (!detail::updates_allowed()) return;
  std::map<std::string, Tensor> tensors;
  std::map<std::string, detail::Role> roles;
  for (const auto& [name, variable] : variables) {
    tensors[name] = detail::snapshot_of(variable);
    roles[name] = variable.trainable() ? detail::Role::learned : detail::Role::parameter;
  }
  if (!options.allow_non_finite) detail::check_not_diverged(op, path, tensors, roles);
  const detail::SafetensorsHeader header = detail::lay_out_safetensors(op, tensors);
  detail::write_safetensors_file(op, path, detail::format_safetensors_header(op, header), header, tensors);
}

void load_weights(const std::filesystem::path& path, const detail::NamedVariables& variables,
                  const RestoreOptions& options) {
  constexpr std::string_view op = "load_weights";
  const std::set<std::string> names = detail::distinct_names(op, variables);
  const auto wanted = [&](const std::string& name) { return names.contains(name); };
  detail::with_memory_errors(op, path.native(), [&] {
    detail::Restoration restoration(op, path, detail::read_weights_file(op, path, wanted), options);
    for (const auto& [name, variable] : variables) restoration.assign(name, variable);
    restoration.commit();
  });
}

}  // namespace tapegrad

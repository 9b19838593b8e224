#include "import/keras/layers/settings.hpp"

#include <algorithm>
#include <tuple>

#include "core/fail.hpp"

namespace tapegrad::importer::keras {

std::string choice(const LayerBuilder& builder, std::string_view key, std::initializer_list<std::string_view> options) {
  std::string chosen = builder[key].text(*options.begin());
  if (std::ranges::count(options, chosen) == 0) unsupported(detail::message("with ", key, " \"", chosen, "\""));
  return chosen;
}

int spatial_rank(const LayerBuilder& builder) {
  const std::string_view name = builder.class_name();
  return name.at(name.find_first_of("123")) - '0';
}

Integers per_axis(const Config& setting, int rank, std::optional<Integers> fallback) {
  Integers values = setting.integers(std::move(fallback));
  if (values.size() == 1) values = Integers(rank, values[0]);
  const auto is_count = [](std::int64_t value) { return value >= 1 && value <= INT32_MAX; };
  if (std::ssize(values) != rank || !std::ranges::all_of(values, is_count)) {
    setting.refuse(detail::message("a positive integer, or a list of ", rank));
  }
  return values;
}

Weight optional_bias(LayerBuilder& builder, const PartialShape& shape) {
  return builder["use_bias"].flag(true) ? builder.weight("bias", shape) : Weight();
}

void accept_merged_lora(const LayerBuilder& builder) {
  if (builder.writer().is_archive) builder.ignore("lora_rank lora_alpha");
}

ElementType element_type_named(std::string_view name) {
  const std::string_view own = name == "bool" ? "boolean" : name == "half" ? "float16" : name;
  for (auto type = ElementType{}; type != ElementType::string; type = ElementType(static_cast<int>(type) + 1)) {
    if (name_of(type) == own) return type;
  }
  unsupported(detail::message("on ", name));
}

bool is_standalone_before(const Writer& writer, int minor, int patch) {
  return !writer.is_tf_keras && std::tuple(writer.major, writer.minor, writer.patch) < std::tuple(2, minor, patch);
}

}  // namespace tapegrad::importer::keras

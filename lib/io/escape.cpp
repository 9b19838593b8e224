#include "io/escape.hpp"

#include <nlohmann/json.hpp>

namespace tapegrad::detail {
namespace {

using OnBadBytes = nlohmann::json::error_handler_t;

std::string as_json(std::string_view text, OnBadBytes handling) {
  return nlohmann::json(text).dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false, handling);
}

}  // namespace

std::string escaped(std::string_view name) {
  const std::string text = as_json(name, OnBadBytes::replace);
  return text.substr(1, text.size() - 2);
}

bool is_utf8(std::string_view text) { return as_json(text, OnBadBytes::ignore) == as_json(text, OnBadBytes::replace); }

}  // namespace tapegrad::detail

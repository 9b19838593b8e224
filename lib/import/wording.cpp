#include "import/wording.hpp"

#include "core/fail.hpp"

namespace tapegrad::importer {

std::string quoted_list(const std::vector<std::string>& names, std::size_t shown) {
  std::string list = names.empty() ? "none" : "";
  for (std::size_t i = 0; i < names.size() && i < shown; ++i)
    list += detail::message(i ? ", \"" : "\"", names[i], "\"");
  return names.size() > shown ? detail::message(list, " and ", names.size() - shown, " more") : list;
}

std::string shape_text(const PartialShape& shape) {
  if (!shape) return "[...]";
  std::string text;
  for (const std::int64_t length : *shape) {
    text += detail::message(text.empty() ? "" : ", ", length < 0 ? "?" : std::to_string(length));
  }
  return detail::message("[", text, "]");
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find(' '), text.size());
    if (end > 0) words.push_back(text.substr(0, end));
  }
  return words;
}

}  // namespace tapegrad::importer

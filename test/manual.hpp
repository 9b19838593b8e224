#pragma once

#include <fstream>
#include <set>
#include <sstream>
#include <string>

namespace tapegrad::testing {

/// The names in backticks in the sentence of a page that has `opening`.
inline std::set<std::string> names_in_manual(const std::string& page, const std::string& opening) {
  std::ifstream file(TAPEGRAD_TEST_FOLDER "/../docs/" + page);
  std::string sentence;
  while (std::getline(file, sentence, '.') && sentence.find(opening) == std::string::npos) continue;
  std::set<std::string> names;
  std::istringstream parts(sentence);
  for (std::string text, name; std::getline(parts, text, '`') && std::getline(parts, name, '`');) names.insert(name);
  return names;
}

}  // namespace tapegrad::testing

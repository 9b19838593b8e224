#include "fuzz/target.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <system_error>

namespace tapegrad::fuzz {
namespace {

namespace fs = std::filesystem;

std::map<std::string_view, Target>& targets() {
  static std::map<std::string_view, Target> registered;
  return registered;
}

[[noreturn]] void fail_on(const fs::path& path) { throw std::system_error(errno, std::generic_category(), path); }

struct TemporaryFolder {
  TemporaryFolder() {
    if (mkdtemp(path.data()) == nullptr) fail_on(path);
  }
  ~TemporaryFolder() { fs::remove_all(path); }

  std::string path = fs::temp_directory_path() / "tapegrad-fuzz-XXXXXX";
};

}  // namespace

Registration::Registration(const Target& target) { targets().emplace(target.name, target); }

const Target& target_named(std::string_view name) {
  if (targets().contains(name)) return targets().at(name);
  std::cerr << "There is no target \"" << name << "\". Choose from:";
  for (const auto& [known, target] : targets()) std::cerr << ' ' << known;
  std::cerr << '\n';
  std::exit(2);
}

fs::path as_file(const fs::path& name, std::string_view bytes) {
  static const TemporaryFolder folder;
  fs::path path = folder.path / name;
  if (name.has_parent_path()) fs::create_directories(path.parent_path());
  // Some file systems flush a file that is truncated on opening, which would take most of the time.
  const int file = open(path.c_str(), O_WRONLY | O_CREAT, 0600);
  const bool is_written = file >= 0 && write(file, bytes.data(), bytes.size()) == std::ssize(bytes) &&
                          ftruncate(file, std::ssize(bytes)) == 0 && close(file) == 0;
  if (!is_written) fail_on(path);
  return path;
}

std::string bytes_of(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail_on(path);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

std::vector<fs::path> stored_files(const fs::path& folder, std::string_view ending) {
  std::vector<fs::path> paths;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(TAPEGRAD_TEST_FOLDER / folder, absent)) {
    if (entry.is_regular_file() && entry.path().native().ends_with(ending)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace tapegrad::fuzz

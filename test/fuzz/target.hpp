// What a fuzz target is. libFuzzer and the replay run the same ones.
#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::fuzz {

using Random = std::mt19937_64;

struct Target {
  /// That of its source in targets/, and of its folder in findings/.
  std::string_view name;
  /// It may throw a `tapegrad::Error`. Any other exception is a finding, and so are a crash, a leak, a hang and one
  /// allocation of over 64 MiB.
  void (*run)(std::string_view bytes);
  /// Inputs to start from, which `run` must accept.
  std::vector<std::string> (*seeds)();
  /// A change that keeps the format's structure. Most mutations use it, if there is one.
  std::string (*mutate)(std::string_view bytes, Random& random) = nullptr;
};

/// A target's source has one of these at namespace scope.
struct Registration {
  explicit Registration(const Target& target);
};

/// Exits if there is none of that name.
const Target& target_named(std::string_view name);

/// Writes a file in a temporary folder of this process, and gives its path. `name` may include folders.
std::filesystem::path as_file(const std::filesystem::path& name, std::string_view bytes);

std::string bytes_of(const std::filesystem::path& path);

/// The files at any depth in `folder`, which is relative to test/, whose names end with `ending`, sorted.
std::vector<std::filesystem::path> stored_files(const std::filesystem::path& folder, std::string_view ending = {});

}  // namespace tapegrad::fuzz

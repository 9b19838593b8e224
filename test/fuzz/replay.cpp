// Runs a target on its seeds and its findings, or on the files named, without libFuzzer.
// Usage: replay TARGET [FILE...]
#include <iostream>

#include <tapegrad/core/error.hpp>

#include "fuzz/target.hpp"

namespace {

namespace fs = std::filesystem;
using namespace tapegrad::fuzz;

// Whether the input is accepted. Its name comes first, so that the last line names the cause of a crash.
bool replay(const Target& target, const std::string& name, std::string_view bytes) {
  std::cout << name << ": " << std::flush;
  try {
    target.run(bytes);
  } catch (const tapegrad::Error& error) {
    std::cout << std::string_view(error.what()).substr(0, 400) << '\n';
    return false;
  }
  std::cout << "accepted\n";
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const Target& target = target_named(argc > 1 ? argv[1] : "");
  std::vector<fs::path> files(argv + 2, argv + argc);
  int refused_seeds = 0;
  if (files.empty()) {
    files = stored_files(fs::path("fuzz/findings") / target.name);
    for (int index = 0; const std::string& seed : target.seeds()) {
      refused_seeds += replay(target, "seed " + std::to_string(index++), seed) ? 0 : 1;
    }
  }
  for (const fs::path& file : files) replay(target, file.filename(), bytes_of(file));
  if (refused_seeds == 0) return 0;
  std::cout << refused_seeds << " seeds were refused, so fuzzing would not get far from them.\n";
  return 1;
}

// Every target as one program for libFuzzer, which scripts/fuzz runs. TAPEGRAD_FUZZ_TARGET chooses the target. If
// TAPEGRAD_FUZZ_SEEDS names a folder, the program only writes the target's seeds there.
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include <tapegrad/core/error.hpp>

#include "fuzz/target.hpp"

namespace {

const tapegrad::fuzz::Target* target = nullptr;

void write_seeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (int index = 0; const std::string& seed : target->seeds()) {
    std::ofstream(folder / std::to_string(index++), std::ios::binary) << seed;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer asks for these names.
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t largest);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* const name = std::getenv("TAPEGRAD_FUZZ_TARGET");
  target = &tapegrad::fuzz::target_named(name != nullptr ? name : "");
  if (const char* const folder = std::getenv("TAPEGRAD_FUZZ_SEEDS")) {
    write_seeds(folder);
    std::exit(0);
  }
  // At the limit on processor time, libFuzzer is asked to stop and print its figures.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    target->run({data, size});
  } catch (const tapegrad::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t largest, unsigned seed) {
  if (target->mutate != nullptr && seed % 16 != 0) {
    tapegrad::fuzz::Random random(seed);
    const std::string changed = target->mutate({data, size}, random);
    if (!changed.empty() && changed.size() <= largest) return changed.copy(data, largest);
  }
  return LLVMFuzzerMutate(data, size, largest);
}
}
// NOLINTEND(readability-identifier-naming)

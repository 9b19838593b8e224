// The child's side of hdf5.hpp, which alone calls libhdf5.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "import/files/child_process.hpp"
#include "import/files/hdf5.hpp"

namespace tapegrad::importer {

/// What the child sends is 64-bit numbers, and texts that follow their lengths. Each record starts with one of these.
enum class Hdf5Record : std::uint8_t {
  object,     // its path
  attribute,  // of the last object: its name, a count, and that many texts
  dataset,    // the last object is one: an `ElementType`, a rank, the lengths, and the elements if they are numbers
  error,      // a message, and nothing after it
  end,
};

/// Of groups within one another.
inline constexpr std::size_t hdf5_depth = 128;

/// Loads libhdf5, which is not safe to do after a fork. It calls nothing in it.
void load_libhdf5();

void walk_hdf5(std::string_view image, const Hdf5Request& request, const ChildProcess::Write& write);

}  // namespace tapegrad::importer

#include "core/memory_errors.hpp"

namespace tapegrad::detail {
namespace {

// Never destroyed, since ops may run after main. A copy shares its text, and so needs no memory.
const MemoryError& prepared_error() {
  static const auto* const error =
      new MemoryError("allocate: out of memory. Hold fewer tensors, or record fewer ops on one tape.");
  return *error;
}

[[maybe_unused]] const MemoryError& prepared_at_start = prepared_error();

}  // namespace

void fail_without_memory() { throw MemoryError(prepared_error()); }

}  // namespace tapegrad::detail

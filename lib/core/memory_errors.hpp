// A lack of memory is a `MemoryError`, wherever it shows.
#pragma once

#include <new>
#include <string_view>

#include "core/fail.hpp"

namespace tapegrad::detail {

/// Throws a `MemoryError` that was made beforehand.
[[noreturn]] void fail_without_memory();

/// `fail<MemoryError>`, even if small allocations have left no room for the message.
template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail_for_memory(std::string_view op, const Pieces&... pieces) {
  try {
    fail<MemoryError>(op, pieces...);
  } catch (const std::bad_alloc&) {
    fail_without_memory();
  }
}

/// Runs `work`, whose standard containers grow with `subject`.
template <class Subject, class Work>
auto with_memory_errors(std::string_view op, const Subject& subject, const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    fail_for_memory(op, "out of memory for ", subject, ". Work in smaller parts.");
  }
}

}  // namespace tapegrad::detail

// How failures leave the library: as a status, and a message that the thread keeps.
#pragma once

#include <initializer_list>

#include <tapegrad/tapegrad.h>
#include <tapegrad/core/detail/held_environment.hpp>

#include "core/fail.hpp"

namespace tapegrad::capi {

/// Throws what `guarded` turns into `status`, with the pieces as the message.
[[noreturn, gnu::cold]] void refuse(tapegrad_status status, std::initializer_list<detail::Text> pieces);

[[noreturn, gnu::cold]] void refuse_null(const char* name);

/// What the argument `name` points to.
template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}

/// The status for the exception being handled, whose message it keeps under the name of `function`.
tapegrad_status report_failure(const char* function) noexcept;

/// Runs the body of a C function.
tapegrad_status guarded(const char* function, const auto& body) noexcept {
  const detail::HeldEnvironment held;
  try {
    body();
    return TAPEGRAD_OK;
  } catch (...) {
    return report_failure(function);
  }
}

}  // namespace tapegrad::capi

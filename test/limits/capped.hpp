// Checks of docs/limits.md. Each action runs in a process of its own, with 1 GB of address space and two minutes of
// processor time, and must leave the library working and its memory free.
#pragma once

#include <functional>
#include <string_view>
#include <typeinfo>

namespace tapegrad::testing {

void check_capped_refusal(const std::type_info& kind, std::string_view fragment, const std::function<void()>& action);

/// Checks that `action` throws a `Kind` whose message contains `fragment`.
template <class Kind>
void check_refused(std::string_view fragment, const std::function<void()>& action) {
  check_capped_refusal(typeid(Kind), fragment, action);
}

/// Checks that `action` gives true.
void check_works(std::string_view what, const std::function<bool()>& action);

/// `action` with most of the address space taken, so that it runs out sooner.
std::function<void()> with_little_memory(const std::function<void()>& action);

}  // namespace tapegrad::testing

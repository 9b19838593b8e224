#pragma once

#include <cstddef>
#include <ostream>
#include <type_traits>
#include <utility>

namespace tapegrad {}
namespace tg = tapegrad;

/// Compiles if its argument converts to `T`. The tests are not optimized, so the argument's symbols must link too.
template <class T>
void gives(T /*value*/) {}  // NOLINT(performance-unnecessary-value-param)

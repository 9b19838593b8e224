#pragma once

#include <functional>
#include <unordered_map>
#include <utility>

#include "core/pool.hpp"

namespace tapegrad::detail::pool {

template <class Key, class Value>
using Map = std::unordered_map<Key, Value, std::hash<Key>, std::equal_to<>, Allocator<std::pair<const Key, Value>>>;

}  // namespace tapegrad::detail::pool

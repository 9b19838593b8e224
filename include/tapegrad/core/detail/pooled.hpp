// The library's memory pool, for the clients that ship with it and may not call malloc in a steady loop.
#pragma once

#include <cstddef>

#include <tapegrad/core/export.hpp>

namespace tapegrad::detail {

/// Memory that is aligned to 16 bytes. Throws `MemoryError`.
TAPEGRAD_API void* allocate_pooled(std::size_t bytes);

/// Takes back what `allocate_pooled(bytes)` gave.
TAPEGRAD_API void release_pooled(void* memory, std::size_t bytes) noexcept;

}  // namespace tapegrad::detail

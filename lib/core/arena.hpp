#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <utility>

#include "core/pool.hpp"

namespace tapegrad::detail {

/// Hands out memory by moving a pointer along pooled pages, and takes it all back at once. It runs no destructors.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { clear(); }

  /// Memory that is aligned for a pointer.
  void* allocate(std::size_t bytes) {
    bytes = (bytes + alignof(void*) - 1) / alignof(void*) * alignof(void*);
    if (bytes > room_) add_page(bytes);
    room_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

  template <class T>
  T* make(auto&&... members) {
    static_assert(alignof(T) <= alignof(void*));
    return new (allocate(sizeof(T))) T{std::forward<decltype(members)>(members)...};
  }

  void clear() noexcept {
    while (last_) {
      Page* page = std::exchange(last_, last_->previous);
      pool::release(page, page->bytes);
    }
    room_ = 0;
  }

 private:
  struct Page {
    Page* previous;
    std::size_t bytes;
  };

  [[gnu::noinline]] void add_page(std::size_t least) {
    // The largest pages are of the size that the pool keeps any number of.
    const std::size_t usual = last_ ? std::min<std::size_t>(2 * last_->bytes, 256 << 10) : 4 << 10;
    const std::size_t bytes = std::max(usual, sizeof(Page) + least);
    last_ = new (pool::allocate(bytes)) Page{last_, bytes};
    next_ = reinterpret_cast<std::byte*>(last_ + 1);
    room_ = bytes - sizeof(Page);
  }

  Page* last_ = nullptr;
  std::byte* next_ = nullptr;
  std::size_t room_ = 0;
};

}  // namespace tapegrad::detail

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/arena.hpp"

namespace tapegrad::detail {

/// From tensor ids to pointers. Tensors that are made together have neighbouring ids, so it hashes whole pages of ids,
/// and seldom grows or misses the cache.
template <class T>
class IdMap {
 public:
  T* find(std::uint64_t id) const {
    const Page* page = id / page_size == latest_.key ? latest_.page : find_page(id / page_size);
    return page ? (*page)[id % page_size] : nullptr;
  }

  /// The pointer for `id`, which is null if it is new.
  T*& operator[](std::uint64_t id) {
    if (id / page_size != latest_.key) open_page(id / page_size);
    return (*latest_.page)[id % page_size];
  }

  void clear() noexcept {
    pool::Vector<Entry>().swap(table_);
    latest_ = {};
    pages_ = 0;
    arena_.clear();
  }

 private:
  static constexpr std::size_t page_size = 32;
  using Page = std::array<T*, page_size>;
  struct Entry {
    std::uint64_t key;
    Page* page;
  };

  // Where `key` is, or where it would go.
  std::size_t place_of(std::uint64_t key) const {
    const std::size_t mask = table_.size() - 1;
    std::size_t place = (key * 0x9E3779B97F4A7C15 >> 32U) & mask;
    while (table_[place].page && table_[place].key != key) place = (place + 1) & mask;
    return place;
  }

  Page* find_page(std::uint64_t key) const { return table_.empty() ? nullptr : table_[place_of(key)].page; }

  [[gnu::noinline]] void open_page(std::uint64_t key) {
    if (2 * pages_ >= table_.size()) grow();
    Entry& entry = table_[place_of(key)];
    if (!entry.page) {
      entry = {key, arena_.make<Page>()};
      ++pages_;
    }
    latest_ = entry;
  }

  void grow() {
    const auto old = std::exchange(table_, pool::Vector<Entry>(table_.empty() ? 16 : 2 * table_.size()));
    for (const Entry& entry : old) {
      if (entry.page) table_[place_of(entry.key)] = entry;
    }
  }

  pool::Vector<Entry> table_;
  Entry latest_{};  // no id is in the page with the key 0
  std::size_t pages_ = 0;
  Arena arena_;
};

}  // namespace tapegrad::detail

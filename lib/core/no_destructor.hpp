#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

namespace tapegrad::detail {

/// A static or thread-local that is never destroyed, since a program's own may use the library as they end.
template <class T>
class NoDestructor {
 public:
  NoDestructor() { new (storage_.data()) T(); }
  explicit NoDestructor(T value) { new (storage_.data()) T(std::move(value)); }
  NoDestructor(const NoDestructor&) = delete;
  NoDestructor& operator=(const NoDestructor&) = delete;
  ~NoDestructor() = default;

  T& operator*() { return *std::launder(reinterpret_cast<T*>(storage_.data())); }
  const T& operator*() const { return *std::launder(reinterpret_cast<const T*>(storage_.data())); }
  T* operator->() { return &**this; }

 private:
  alignas(T) std::array<std::byte, sizeof(T)> storage_;
};

}  // namespace tapegrad::detail

#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

namespace tapegrad::detail {

/// A static or thread-local that is never destroyed, since a program's own may use the library as they end.
template <class T>
class Lasting {
 public:
  Lasting() { new (storage_.data()) T(); }
  explicit Lasting(T value) { new (storage_.data()) T(std::move(value)); }
  Lasting(const Lasting&) = delete;
  Lasting& operator=(const Lasting&) = delete;
  ~Lasting() = default;

  T& operator*() { return *std::launder(reinterpret_cast<T*>(storage_.data())); }
  const T& operator*() const { return *std::launder(reinterpret_cast<const T*>(storage_.data())); }
  T* operator->() { return &**this; }

 private:
  alignas(T) std::array<std::byte, sizeof(T)> storage_;
};

}  // namespace tapegrad::detail

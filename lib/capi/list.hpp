#pragma once

#include <cstddef>
#include <vector>

#include <tapegrad/core/detail/pooled.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad::capi {

template <class T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <class U>
  PoolAllocator(const PoolAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(detail::allocate_pooled(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { detail::release_pooled(memory, count * sizeof(T)); }
  friend bool operator==(PoolAllocator, PoolAllocator) = default;
};

/// A vector that calls no malloc in a steady loop.
template <class T>
using List = std::vector<T, PoolAllocator<T>>;

using Tensors = List<Tensor>;

}  // namespace tapegrad::capi

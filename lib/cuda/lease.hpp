// Handles of NVIDIA's libraries, each of which serves one GPU and one thread at a time.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <utility>

#include "core/no_destructor.hpp"
#include "cuda/runtime.hpp"

namespace tapegrad::cuda {

/// Exclusive use of a pooled `Session` for the selected GPU. The pool grows to the number of threads that use sessions
/// at once. No session is ever destroyed, since that would wait for the GPU, and at exit its driver may be gone.
template <class Session>
class Lease {
 public:
  Lease() : gpu_(selected_gpu()) {
    {
      const std::scoped_lock lock(shelf().mutex);
      if (Entry*& first = shelf().idle[gpu_]) entry_ = std::exchange(first, first->next);
    }
    if (!entry_) entry_ = new Entry;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::scoped_lock lock(shelf().mutex);
    entry_->next = std::exchange(shelf().idle[gpu_], entry_);
  }

  Session* operator->() const { return &entry_->session; }

 private:
  struct Entry {
    Session session;
    Entry* next = nullptr;
  };
  struct Shelf {
    std::mutex mutex;
    std::map<int, Entry*> idle;
  };

  static Shelf& shelf() {
    static detail::NoDestructor<Shelf> lasting;
    return *lasting;
  }

  int gpu_;
  Entry* entry_ = nullptr;
};

/// Owns a descriptor, of a pointer type, that `Destroy` frees.
template <class Pointer, auto Destroy>
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (pointer_) Destroy(pointer_);
  }

  operator Pointer() const { return pointer_; }
  /// For the call that creates it.
  Pointer* address() { return &pointer_; }

 private:
  Pointer pointer_ = nullptr;
};

/// A session clears its cache of plans at this size, so that a stream of new shapes cannot fill the host's memory.
inline constexpr std::size_t most_plans = 4096;

}  // namespace tapegrad::cuda

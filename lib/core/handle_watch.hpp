// C++ cannot look into a lambda or list the fields of a class, so the handles in one must announce themselves.
#pragma once

#include <functional>
#include <utility>

#include "core/finally.hpp"

namespace tapegrad::detail {

/// While it lives, it is told of each `Handle` that its thread announces. Watches end newest first.
template <class Handle>
class HandleWatch {
 public:
  explicit HandleWatch(std::function<void(const Handle&)> hear)
      : hear_(std::move(hear)), older_(std::exchange(newest(), this)) {}
  HandleWatch(const HandleWatch&) = delete;
  HandleWatch& operator=(const HandleWatch&) = delete;
  ~HandleWatch() { newest() = older_; }

  static void announce(const Handle& handle) {
    if (newest()) [[unlikely]] {
      // A watch must not be told of what it does itself.
      HandleWatch* const first = std::exchange(newest(), nullptr);
      const Finally resume([first] { newest() = first; });
      for (const HandleWatch* watch = first; watch; watch = watch->older_) watch->hear_(handle);
    }
  }

 private:
  static HandleWatch*& newest() {
    [[gnu::tls_model("initial-exec")]] static constinit thread_local HandleWatch* watch = nullptr;
    return watch;
  }

  std::function<void(const Handle&)> hear_;
  HandleWatch* older_;
};

}  // namespace tapegrad::detail

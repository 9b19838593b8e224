// While a function is exported, its ops are written down to run on other inputs. So none may be chosen by a look at
// the elements of this call, and whatever happens to them outside ops must be told.
#pragma once

#include <atomic>
#include <cstdint>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// Hears this thread's readouts and copies while it lives, even those that a `ReadoutListener` keeps to itself.
class ExportListener {
 public:
  ExportListener();
  ExportListener(const ExportListener&) = delete;
  ExportListener& operator=(const ExportListener&) = delete;
  virtual ~ExportListener();

  virtual void read_out(const Tensor& tensor, bool as_reals) = 0;
  virtual void copied(const Tensor& original, const Tensor& copy) = 0;
  /// A slice takes every `step`th place in [low, high) of an axis, whose `length` may cut that short.
  virtual void sliced(std::int64_t length, std::int64_t low, std::int64_t high, std::int64_t step) = 0;
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local ExportListener* export_listener;

/// Once set, it is told of the readouts of every thread, since another may be exporting what they read.
extern constinit std::atomic<void (*)(const Tensor&)> on_any_readout;

inline bool is_exporting() { return export_listener != nullptr; }

/// Whether a shortcut may depend on the elements of `x`. Asking a GPU would make it wait.
inline bool may_look_at(const Tensor& x) { return x.device().is_cpu() && !is_exporting(); }

}  // namespace tapegrad::detail

// While a function is exported, its ops are written down to run on other inputs. So none may be chosen by a look at
// the elements of this call, and whatever happens to them outside ops must be told.
#pragma once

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
  /// A slice was cut short by the end of an axis of this `length`, and would take more of a longer one.
  virtual void clamped(std::int64_t length) = 0;
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local ExportListener* export_listener;

inline bool is_exporting() { return export_listener != nullptr; }

/// Whether a shortcut may depend on the elements of `x`. Asking a GPU would make it wait.
inline bool may_look_at(const Tensor& x) { return x.device().is_cpu() && !is_exporting(); }

}  // namespace tapegrad::detail

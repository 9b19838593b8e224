#include "core/readout.hpp"
#include "core/exporting.hpp"

#include <utility>

namespace tapegrad::detail {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local ReadoutListener* newest = nullptr;

}  // namespace

ReadoutListener::ReadoutListener() : older_(std::exchange(newest, this)) {}
ReadoutListener::~ReadoutListener() { newest = older_; }

[[gnu::tls_model("initial-exec")]] constinit thread_local ExportListener* export_listener = nullptr;

constinit std::atomic<void (*)(const Tensor&)> on_any_readout = nullptr;

ExportListener::ExportListener() { export_listener = this; }
ExportListener::~ExportListener() { export_listener = nullptr; }

void report_readout(const Tensor& tensor) {
  if (const auto tell = on_any_readout.load(std::memory_order_relaxed)) tell(tensor);
  if (export_listener && !(newest && newest->only_checks())) export_listener->read_out(tensor, /*as_reals=*/false);
  if (newest) newest->read_out(tensor);
}

void report_reals(const Tensor& tensor) {
  if (export_listener) export_listener->read_out(tensor, /*as_reals=*/true);
  if (newest) newest->read_as_reals(tensor);
}

Tensor report_copy(const Tensor& original, Tensor copy) {
  if (export_listener) export_listener->copied(original, copy);
  if (newest) newest->copied(original, copy);
  return copy;
}

}  // namespace tapegrad::detail

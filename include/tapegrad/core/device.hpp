#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

#include <tapegrad/core/export.hpp>

namespace tapegrad {

/// Where a tensor's elements live and its ops run.
class TAPEGRAD_API Device {
 public:
  /// The host's processors.
  static constexpr Device cpu() { return Device(-1); }
  /// The GPU numbered `index`. Throws a `DeviceError` if it, or the CUDA back end's library, is absent.
  static Device cuda(int index = 0);

  /// Which kind of device it is.
  constexpr bool is_cpu() const { return index_ < 0; }
  constexpr bool is_cuda() const { return index_ >= 0; }
  /// The number of a GPU, or 0 for the CPU.
  constexpr int index() const { return is_cpu() ? 0 : index_; }

  friend constexpr bool operator==(Device, Device) = default;

 private:
  explicit constexpr Device(std::int8_t index) : index_(index) {}

  std::int8_t index_;
};

/// "cpu" or "cuda:0".
TAPEGRAD_API std::string to_string(Device device);
TAPEGRAD_API std::ostream& operator<<(std::ostream& stream, Device device);

/// The bytes that a device's tensors take.
struct MemoryStatistics {
  std::int64_t in_use = 0;
  /// The most that was in use at once, since the start or `reset_peak_memory`.
  std::int64_t peak = 0;
  /// What is held for reuse besides, until `release_cached_memory`.
  std::int64_t cached = 0;
};

/// On the CPU, only buffers over 64 KiB count.
TAPEGRAD_API MemoryStatistics memory_statistics(Device device);
TAPEGRAD_API void reset_peak_memory(Device device);

/// The device on which this thread's factories make tensors: the CPU, outside any `DeviceScope`.
TAPEGRAD_API Device default_device();

/// Makes `device` this thread's default while it lives.
class TAPEGRAD_API DeviceScope {
 public:
  [[nodiscard]] explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  Device previous_;
};

}  // namespace tapegrad

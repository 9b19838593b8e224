#pragma once

#include <cstddef>

#include "device/tasks.hpp"
#include "launch/backend.hpp"

namespace tapegrad::kernel {

/// Batches a step's GPU tasks into one launch. CPU tasks run as they are added.
class UpdateQueue {
 public:
  /// Makes room for `count` tasks between flushes, so that `add` allocates nothing.
  void reserve(std::size_t count) { tasks_.reserve(count); }

  /// The task's memory must be held until the next flush.
  void add(const UpdateTask& task, Device device) {
    if (task.count == 0) return;
    if (device.is_cpu()) return backend_of(device).update({&task, 1});
    if (device != device_) flush();
    device_ = device;
    tasks_.push_back(task);
  }

  void flush() {
    if (!tasks_.empty()) backend_of(device_).update(tasks_);
    tasks_.clear();
  }

 private:
  Device device_ = Device::cpu();
  detail::pool::Vector<UpdateTask> tasks_;
};

}  // namespace tapegrad::kernel

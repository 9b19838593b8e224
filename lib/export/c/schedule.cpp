#include "export/c/schedule.hpp"

#include <algorithm>

#include "export/c/spelling.hpp"

namespace tapegrad::exporter::c {

using detail::message;

Array Schedule::parameter(const std::string& name, DType dtype, const Shape& shape) {
  return add({name, dtype, detail::size_of(shape)}, shape);
}

Array Schedule::constant(const Tensor& value, const std::string& name) {
  if (value.size() == 1) return {.dtype = value.dtype(), .shape = value.shape(), .literal = literals_of(value)[0]};
  return add({.pointer = {}, .dtype = value.dtype(), .size = value.size(), .constant = value, .name = name},
             value.shape());
}

Array Schedule::scratch(DType dtype, const Shape& shape) { return parameter({}, dtype, shape); }

Array Schedule::add(Buffer buffer, const Shape& shape) {
  buffers_.push_back(std::move(buffer));
  return {buffers_.back().dtype, shape, detail::row_major_strides(shape), buffers_.size() - 1};
}

void Schedule::call(Kernel& kernel) {
  for (const Array& array : kernel.arguments()) {
    Buffer& buffer = buffers_[array.buffer];
    buffer.last_call = steps_.size();
    if (!std::exchange(buffer.is_used, true) && buffer.constant.defined()) {
      buffer.pointer = definitions_.constant(buffer.constant, buffer.name);
    }
  }
  steps_.push_back({definitions_.kernel(kernel), kernel.arguments(), kernel.may_fail()});
}

// In the first gap that is wide enough.
void Schedule::place(Buffer& buffer, std::size_t call) {
  std::erase_if(live_, [&](const Buffer* other) { return other->last_call < call; });
  for (const Buffer* other : live_) {
    if (other->dtype != buffer.dtype) continue;
    if (buffer.start + buffer.size <= other->start) break;
    buffer.start = other->start + other->size;
  }
  live_.insert(std::ranges::upper_bound(live_, buffer.start, {}, &Buffer::start), &buffer);
  buffer.pointer = "work->" + definitions_.workspace(buffer.dtype, buffer.start + buffer.size);
}

std::string Schedule::finish() {
  std::string text = "  (void)work;\n";
  for (const Buffer& buffer : buffers_) {
    if (!buffer.is_used && !buffer.pointer.empty()) text += message("  (void)", buffer.pointer, ";\n");
  }
  for (std::size_t call = 0; call < steps_.size(); ++call) {
    std::vector<std::string> pointers;
    for (const Array& array : steps_[call].arguments) {
      Buffer& buffer = buffers_[array.buffer];
      if (buffer.pointer.empty()) place(buffer, call);
      const std::int64_t offset = buffer.start + array.offset;
      pointers.push_back(offset == 0 ? buffer.pointer : message(buffer.pointer, " + ", offset));
    }
    const std::string statement = message(steps_[call].kernel, "(", joined(pointers), ")");
    text += steps_[call].may_fail ? message("  if (", statement, ") return 1;\n") : message("  ", statement, ";\n");
  }
  return text + "  return 0;\n";
}

}  // namespace tapegrad::exporter::c

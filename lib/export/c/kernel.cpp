#include "export/c/kernel.hpp"

#include <algorithm>

#include "export/c/spelling.hpp"

namespace tapegrad::exporter::c {

using detail::message;

Array Array::broadcast_to(const Shape& whole) const {
  return {dtype, whole, detail::broadcast_strides(shape, strides, whole), buffer, offset, literal};
}

Array Array::part(int axis, std::int64_t start, std::int64_t count, std::int64_t step) const {
  Array view = *this;
  view.shape[axis] = count;
  view.offset += start * strides.begin()[axis];
  view.strides.begin()[axis] *= step;
  return view;
}

std::string Cursor::element(const std::string& more) const {
  if (is_literal) return name;
  std::vector<std::string> all = terms;
  all.push_back(more);
  std::erase(all, "");
  return message(name, "[", all.empty() ? "0" : joined(all, " + "), "]");
}

Cursor& Kernel::add(const Array& array) {
  if (!array.literal.empty()) return cursors_.emplace_back(Cursor{array.literal, true, {}});
  const bool is_result = arguments_.empty();
  const std::string name = is_result ? "y" : message("x", arguments_.size());
  parameters_.push_back(
      message(is_result ? "" : "const ", type_of(array.dtype), is_result ? "* restrict " : "* ", name));
  arguments_.push_back(array);
  return cursors_.emplace_back(Cursor{name, false, array.strides});
}

void Kernel::open(const Shape& shape, detail::AxisSet axes) {
  marks_.push_back(loops_);
  std::int64_t length = 1;
  int last = 0;
  for (int axis = 0; axis < detail::rank_of(shape); ++axis) {
    if (!axes.contains(axis) || shape[axis] == 1) continue;
    const auto runs_on = [&](const Cursor& at) {
      return at.strides.begin()[last] == at.strides.begin()[axis] * shape[axis];
    };
    if (length != 1 && !std::ranges::all_of(cursors_, runs_on)) open_loop(std::exchange(length, 1), last);
    length *= shape[axis];
    last = axis;
  }
  if (length != 1) open_loop(length, last);
}

std::string Kernel::open_axis(const Shape& shape, int axis) {
  marks_.push_back(loops_);
  return open_loop(shape[axis], axis);
}

std::string Kernel::open_loop(std::int64_t length, int axis) {
  std::string counter = message("i", loops_);
  line("for (long ", counter, " = 0; ", counter, " < ", length, "; ++", counter, ") {");
  ++loops_;
  for (Cursor& cursor : cursors_) {
    const std::int64_t stride = cursor.strides.begin()[axis];
    cursor.terms.push_back(stride == 0 ? "" : stride == 1 ? counter : message(stride, " * ", counter));
  }
  return counter;
}

void Kernel::close() {
  while (loops_ > marks_.back()) {
    --loops_;
    line("}");
    for (Cursor& cursor : cursors_) cursor.terms.pop_back();
  }
  marks_.pop_back();
}

void Kernel::fail_if(const std::string& condition) {
  line("if (", condition, ") return 1;");
  may_fail_ = true;
}

std::string Kernel::finish() {
  while (!marks_.empty()) close();
  if (may_fail_) line("return 0;");
  return message("(", joined(parameters_), ") {\n", body_, "}\n");
}

}  // namespace tapegrad::exporter::c

// A static function of the generated file: one nest of loops over strided arrays.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/fail.hpp"
#include "core/shapes.hpp"

namespace tapegrad::exporter::c {

/// A value's elements in a buffer, or else one number for all of them.
struct Array {
  Array broadcast_to(const Shape& whole) const;
  /// The entries from `start` along `axis`, by `step`.
  Array part(int axis, std::int64_t start, std::int64_t count, std::int64_t step = 1) const;
  bool is_contiguous() const { return literal.empty() && detail::is_row_major(shape, strides); }

  DType dtype = float32;
  Shape shape = {};
  detail::Strides strides = {};
  std::size_t buffer = 0;
  std::int64_t offset = 0;
  std::string literal = {};
};

/// Where a kernel is in one of its arrays.
struct Cursor {
  /// The element there, or at `more` elements from there.
  std::string element(const std::string& more = {}) const;

  std::string name;
  bool is_literal;
  /// How it moves along each axis of the loops that are opened next.
  detail::Strides strides;
  std::vector<std::string> terms = {};  // of its index, with one for each open loop
};

class Kernel {
 public:
  /// The one array that it writes is `result()`.
  explicit Kernel(const Array& result) { add(result); }

  Cursor& result() { return cursors_.front(); }
  Cursor& add(const Array& array);

  /// Opens loops over `axes` of `shape`, in which every cursor moves. Neighbours become one loop where they can.
  void open(const Shape& shape, detail::AxisSet axes);
  void open(const Shape& shape) { open(shape, detail::AxisSet::first(detail::rank_of(shape))); }
  /// Opens one loop, even of length 1, and gives its counter.
  std::string open_axis(const Shape& shape, int axis);
  /// Closes what the latest call that is not closed yet has opened.
  void close();

  template <class... Pieces>
  void line(const Pieces&... pieces) {
    body_ += std::string(2 * loops_ + 2, ' ') + detail::message(pieces..., "\n");
  }
  /// Adds a line that makes the kernel return 1 if `condition` holds.
  void fail_if(const std::string& condition);

  bool may_fail() const { return may_fail_; }
  /// The arrays that it takes pointers to.
  const std::vector<Array>& arguments() const { return arguments_; }
  /// Closes all loops, and gives its definition from the parameters on.
  std::string finish();

 private:
  std::string open_loop(std::int64_t length, int axis);

  std::deque<Cursor> cursors_;
  std::vector<Array> arguments_;
  std::vector<std::string> parameters_;
  std::string body_;
  std::size_t loops_ = 0;
  std::vector<std::size_t> marks_;  // how many loops were open before each call that is not closed
  bool may_fail_ = false;
};

}  // namespace tapegrad::exporter::c

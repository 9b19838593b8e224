#include "export/c/loops.hpp"

#include <algorithm>

#include "export/c/expressions.hpp"
#include "export/c/spelling.hpp"

namespace tapegrad::exporter::c {
namespace {

using detail::AxisSet;
using detail::message;
using detail::rank_of;

AxisSet all_but(AxisSet excluded, int rank) {
  AxisSet others;
  for (int axis = 0; axis < rank; ++axis) {
    if (!excluded.contains(axis)) others.insert(axis);
  }
  return others;
}

int axis_of(const Node& node) { return static_cast<int>(node.integers[0].fixed); }

// Long sums and products of floats are kept in double, as the library's own keep their digits.
DType running_dtype(DType dtype, std::int64_t terms) { return dtype == float32 && terms > 256 ? float64 : dtype; }

std::string lowest_or_highest(DType dtype, bool lowest) {
  if (is_floating(dtype)) return lowest ? "-INFINITY" : "INFINITY";
  if (dtype == boolean) return lowest ? "0" : "1";
  return lowest ? "-9223372036854775807 - 1" : "9223372036854775807";
}

// Declares `place` as the position under the cursor, and gives the offset of that entry of `table`.
std::string checked_offset(Kernel& kernel, const Cursor& positions, const Array& table, int axis) {
  kernel.line("const long long place = ", positions.element(), ";");
  kernel.fail_if(message("place < 0 || place >= ", table.shape[axis]));
  return message(table.strides.begin()[axis], " * place");
}

}  // namespace

void fill(Kernel& kernel, const Array& result) {
  kernel.open(result.shape);
  kernel.line(kernel.result().element(), " = 0;");
}

void copy(Kernel& kernel, const Array& source) {
  const Cursor& from = kernel.add(source);
  kernel.open(source.shape);
  kernel.line(kernel.result().element(), " = ", from.element(), ";");
}

void reduce(Kernel& kernel, const Node& node, const Shape& shape, const Element& element) {
  AxisSet axes;
  for (const Length axis : node.integers) axes.insert(static_cast<int>(axis.fixed));
  const Shape kept = detail::reduced(shape, axes, /*keep_axes=*/true);
  kernel.result().strides = detail::broadcast_strides(kept, detail::row_major_strides(kept), shape);
  const bool is_extreme = node.op == "max" || node.op == "min";
  const std::int64_t terms = node.op == "prod" ? INT64_MAX : detail::reduced_count(shape, axes);
  const DType dtype = is_extreme ? node.dtype : running_dtype(node.dtype, terms);
  const std::string_view step = is_extreme         ? (node.op == "max" ? "maximum" : "minimum")
                                : node.op == "sum" ? "add"
                                                   : "multiply";

  kernel.open(shape, all_but(axes, rank_of(shape)));
  kernel.line(local_type_of(dtype), " total = ",
              is_extreme         ? lowest_or_highest(dtype, node.op == "max")
              : node.op == "sum" ? "0"
                                 : "1",
              ";");
  kernel.open(shape, axes);
  const std::string term = element();
  kernel.line("total = ", expression_for(step, dtype, {"total", term}, kernel), ";");
  kernel.close();
  kernel.line(kernel.result().element(), " = (", type_of(node.dtype), ")total;");
}

void multiply_matrices(Kernel& kernel, const Array& result, const Array& a, const Array& b) {
  const int rank = rank_of(result.shape);
  const std::int64_t inner = a.shape[-1], columns = result.shape[-1];
  const Array left = a.broadcast_to(detail::with_length(result.shape, rank - 1, inner));
  const Array right = b.broadcast_to(detail::with_length(result.shape, rank - 2, inner));
  const std::int64_t left_step = left.strides.begin()[rank - 1], right_step = right.strides.begin()[rank - 2];
  const std::int64_t right_across = right.strides.begin()[rank - 1];
  Cursor &y = kernel.result(), &x = kernel.add(left), &w = kernel.add(right);
  w.strides.begin()[rank - 2] = 0;
  kernel.open(result.shape, AxisSet::first(rank - 1));

  // From here on, the axes of the loops are the inner one and the columns.
  const Shape rest{inner, columns};
  y.strides = {0, 1};
  x.strides = {left_step, 0};
  w.strides = {right_step, right_across};
  const DType dtype = running_dtype(result.dtype, inner / 16);
  const auto add_product = [&](const std::string& total) {
    kernel.line("const ", local_type_of(result.dtype), " a = ", x.element(), ", b = ", w.element(), ";");
    const std::string product = message("(", expression_for("multiply", dtype, {"a", "b"}, kernel), ")");
    kernel.line(total, " = ", expression_for("add", dtype, {total, product}, kernel), ";");
  };
  // Adding whole rows is what a compiler can vectorize.
  if (right_across == 1 && columns > 1 && dtype == result.dtype) {
    kernel.open_axis(rest, 1);
    kernel.line(y.element(), " = 0;");
    kernel.close();
    kernel.open_axis(rest, 0);
    kernel.open_axis(rest, 1);
    return add_product(y.element());
  }
  kernel.open_axis(rest, 1);
  kernel.line(local_type_of(dtype), " total = 0;");
  kernel.open_axis(rest, 0);
  add_product("total");
  kernel.close();
  kernel.line(y.element(), " = (", type_of(result.dtype), ")total;");
}

void cumulate(Kernel& kernel, const Node& node, const Array& x) {
  const AxisSet along = AxisSet::only(axis_of(node));
  const bool is_exclusive = node.integers[1] != 0;
  const DType dtype = running_dtype(x.dtype, x.shape[axis_of(node)]);
  const Cursor& terms = kernel.add(x);
  kernel.open(x.shape, all_but(along, rank_of(x.shape)));
  kernel.line(local_type_of(dtype), " total = 0;");
  kernel.open(x.shape, along);
  const auto store = [&] { kernel.line(kernel.result().element(), " = (", type_of(x.dtype), ")total;"); };
  if (is_exclusive) store();
  kernel.line("total = ", expression_for("add", dtype, {"total", terms.element()}, kernel), ";");
  if (!is_exclusive) store();
}

void gather(Kernel& kernel, const Node& node, const Array& result, const Array& table, const Array& positions) {
  const int axis = axis_of(node);
  Cursor &entries = kernel.add(table), &places = kernel.add(positions);
  entries.strides.begin()[axis] = 0;
  int outer_axes = rank_of(result.shape);
  if (node.op == "gather") {
    outer_axes = axis + rank_of(positions.shape);
    places.strides = {};
    std::copy_n(positions.strides.begin(), positions.shape.size(), places.strides.begin() + axis);
    std::fill(entries.strides.begin() + axis, entries.strides.end(), 0);
    std::copy_n(table.strides.begin() + axis + 1, rank_of(result.shape) - outer_axes,
                entries.strides.begin() + outer_axes);
  }
  kernel.open(result.shape, AxisSet::first(outer_axes));
  const std::string offset = checked_offset(kernel, places, table, axis);
  kernel.open(result.shape, all_but(AxisSet::first(outer_axes), rank_of(result.shape)));
  kernel.line(kernel.result().element(), " = ", entries.element(offset), ";");
}

void scatter(Kernel& kernel, const Node& node, const Array& result, const Array& positions, const Array& values) {
  const Cursor &places = kernel.add(positions), &given = kernel.add(values);
  kernel.result().strides.begin()[axis_of(node)] = 0;
  kernel.open(values.shape);
  const std::string entry = kernel.result().element(checked_offset(kernel, places, result, axis_of(node)));
  const bool adds = node.op == "ungather";
  kernel.line(entry, " = ",
              adds ? expression_for("add", result.dtype, {entry, given.element()}, kernel) : given.element(), ";");
}

void convolve(Kernel& kernel, const Node& node, const Array& result, const Array& first, const Array& second) {
  const Geometry windows(node);
  const std::array arrays{&result, &first, &second};
  const std::array cursors{&kernel.result(), &kernel.add(first), &kernel.add(second)};
  // Which of those three are the input, the kernel and the output of the forward pass.
  using Roles = std::array<std::size_t, 3>;
  const auto [of_x, of_w, of_y] = node.op == "convolution"            ? Roles{1, 2, 0}
                                  : node.op == "convolution_by_input" ? Roles{0, 2, 1}
                                                                      : Roles{1, 0, 2};
  const Array &x = *arrays[of_x], &w = *arrays[of_w], &y = *arrays[of_y];
  const auto open = [&](std::int64_t length, std::int64_t x_step, std::int64_t w_step, std::int64_t y_step) {
    cursors[of_x]->strides = {x_step};
    cursors[of_w]->strides = {w_step};
    cursors[of_y]->strides = {y_step};
    return kernel.open_axis({length}, 0);
  };

  open(x.shape[0], x.strides[0], 0, y.strides[0]);
  std::vector<std::string> pixel;
  for (std::size_t axis = 0; axis < windows.sizes.size(); ++axis) {
    const std::string window = open(y.shape[axis + 1], 0, 0, y.strides[axis + 1]);
    const std::string tap = open(windows.sizes[axis], 0, w.strides[axis], 0), place = message("place", axis);
    kernel.line("const long ", place, " = ", windows.strides[axis], " * ", window, " + ", windows.dilations[axis],
                " * ", tap, " - ", windows.before[axis], ";");
    kernel.line("if (", place, " < 0 || ", place, " >= ", x.shape[axis + 1], ") continue;");
    pixel.push_back(message(x.strides[axis + 1], " * ", place));
  }
  const std::int64_t in = w.shape[-2], out = w.shape[-1] / windows.groups;
  open(windows.groups, in, out, out);
  open(in, 1, w.shape[-1], 0);
  open(out, 0, 1, 1);
  const auto element = [&](std::size_t i) { return cursors[i]->element(i == of_x ? joined(pixel, " + ") : ""); };
  kernel.line(element(0), " += ", element(1), " * ", element(2), ";");
}

}  // namespace tapegrad::exporter::c

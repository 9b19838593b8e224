#include "import/onnx/ops/windows.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "import/graph/kernel.hpp"
#include "import/graph/limits.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

// No sum of a few products of a setting and a length overflows.
constexpr std::int64_t largest_setting = std::int64_t{1} << 30;

}  // namespace

Shape spatial_lengths(std::string_view op, const Tensor& x) {
  if (x.rank() < 3) fail<ShapeError>(op, "needs two axes and then the spatial ones, not ", x, ".");
  return {x.shape().begin() + 2, x.shape().end()};
}

std::int64_t checked_pixels(std::string_view op, const Shape& lengths) {
  const std::int64_t pixels = detail::checked_size(op, lengths);
  const auto is_excessive = [](std::int64_t count) { return count > limits::constant_elements; };
  if (is_excessive(pixels) || std::ranges::any_of(lengths, is_excessive)) {
    fail<ShapeError>(op, "an image of ", lengths, " is over the limit of ", limits::constant_elements, " pixels.");
  }
  return pixels;
}

Shape Windows::each(std::int64_t WindowAxis::* number) const {
  Shape numbers;
  for (const WindowAxis& axis : axes()) numbers.push_back(axis.*number);
  return numbers;
}

Padding Windows::padding() const {
  const auto sides = [&](std::size_t i) {
    return PadWidth{axes_[i].before, std::max<std::int64_t>(axes_[i].overhang(), 0)};
  };
  if (rank_ == 1) return {sides(0)};
  if (rank_ == 2) return {sides(0), sides(1)};
  return {sides(0), sides(1), sides(2)};
}

Sliding::Sliding(const Node& node)
    : op_(node.op),
      strides_(node.integers("strides")),
      dilations_(node.integers("dilations")),
      pads_(node.integers("pads")),
      output_padding_(node.integers("output_padding")),
      output_shape_(node.integers("output_shape")),
      auto_pad_(read_auto_pad(node)),
      rounds_up_(node.integer("ceil_mode", 0) != 0) {
  if (auto_pad_ != AutoPad::off) pads_.clear();
}

Sliding::AutoPad Sliding::read_auto_pad(const Node& node) {
  const std::string rule = node.text("auto_pad", "");
  if (rule.empty() || rule == "NOTSET") return AutoPad::off;
  if (rule == "VALID") return AutoPad::valid;
  if (rule == "SAME_UPPER") return AutoPad::same_upper;
  if (rule == "SAME_LOWER") return AutoPad::same_lower;
  unsupported("with auto_pad " + rule);
}

Windows Sliding::over(const Shape& lengths, const Shape& size) const {
  check(lengths, size);
  Windows windows;
  Shape padded;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    WindowAxis axis = as_stated(i, size);
    axis.length = lengths[i];
    if (is_same()) {
      axis.count = (axis.length + axis.stride - 1) / axis.stride;
      share_padding(axis, axis.covered() - axis.length);
    } else {
      const std::int64_t room =
          axis.before + axis.length + axis.after - axis.span() + (rounds_up_ ? axis.stride - 1 : 0);
      if (room < 0) {
        fail<ShapeError>(op_, "a window that spans ", axis.span(), " does not fit in spatial axis ", i, " of ", lengths,
                         " with a padding of ", axis.before, " and ", axis.after, ".");
      }
      axis.count = room / axis.stride + 1;
      // Rounding up adds no window that would begin past the end.
      if (rounds_up_ && (axis.count - 1) * axis.stride >= axis.before + axis.length) --axis.count;
    }
    padded.push_back(axis.before + axis.length + axis.after);
    windows.push_back(axis);
  }
  checked_pixels(op_, padded);
  return windows;
}

Windows Sliding::under(const Shape& counts, const Shape& size) const {
  check(counts, size);
  // Some files list the batch and the channels too.
  const auto wanted = std::span(output_shape_).subspan(output_shape_.size() == counts.size() + 2 ? 2 : 0);
  check_list("output_shape", wanted, counts.size(), 1);
  check_list("output_padding", output_padding_, counts.size(), 0);
  Windows windows;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    WindowAxis axis = as_stated(i, size);
    axis.count = counts[i];
    const std::int64_t whole = axis.covered() + (output_padding_.empty() ? 0 : output_padding_[i]);
    if (!wanted.empty()) {
      share_padding(axis, whole - wanted[i]);
    } else if (is_same()) {
      share_padding(axis, whole - axis.count * axis.stride);
    }
    axis.length = wanted.empty() ? whole - axis.before - axis.after : wanted[i];
    if (axis.length < 1) {
      fail<ShapeError>(op_, "the windows cover ", whole, " pixels along spatial axis ", i, ", of which a padding of ",
                       axis.before, " and ", axis.after, " leaves nothing.");
    }
    windows.push_back(axis);
  }
  checked_pixels(op_, windows.each(&WindowAxis::length));
  return windows;
}

void Sliding::check(const Shape& lengths, const Shape& size) const {
  checked_pixels(op_, lengths);
  if (size.empty()) fail<ValueError>(op_, "needs the shape of its window.");
  check_list("the window", {size.begin(), size.end()}, lengths.size(), 1);
  check_list("strides", strides_, lengths.size(), 1);
  check_list("dilations", dilations_, lengths.size(), 1);
  check_list("pads", pads_, 2 * lengths.size(), 0);
}

void Sliding::check_list(std::string_view name, std::span<const std::int64_t> list, std::size_t count,
                         std::int64_t least) const {
  if (!list.empty() && list.size() != count) {
    fail<ValueError>(op_, name, " needs ", count, " numbers for the spatial axes of this input, not ", list.size(),
                     ".");
  }
  for (const std::int64_t number : list) {
    if (number >= least && number <= largest_setting) continue;
    fail<ValueError>(op_, name, " needs numbers from ", least, " to ", largest_setting, ", not ", number, ".");
  }
}

WindowAxis Sliding::as_stated(std::size_t axis, const Shape& size) const {
  return {.length = 0,
          .count = 0,
          .size = size[axis],
          .stride = strides_.empty() ? 1 : strides_[axis],
          .dilation = dilations_.empty() ? 1 : dilations_[axis],
          .before = pads_.empty() ? 0 : pads_[axis],
          .after = pads_.empty() ? 0 : pads_[size.size() + axis]};
}

void Sliding::share_padding(WindowAxis& axis, std::int64_t total) const {
  total = std::max<std::int64_t>(total, 0);
  axis.before = auto_pad_ == AutoPad::same_upper ? total / 2 : total - total / 2;
  axis.after = total - axis.before;
}

}  // namespace tapegrad::importer::onnx

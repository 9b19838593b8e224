#include "import/onnx/parts.hpp"

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/fail.hpp"
#include "import/onnx/ops/sequence.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::message;

Part part_of(const Node& node) { return static_cast<Part>(node.integer("#part")); }

bool holds(const Tensor& condition) {
  if (condition.size() != 1) throw ShapeError(message("a condition must have one element, not be ", condition, "."));
  return condition.item<bool>();
}

int axis_among(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    throw ShapeError(message("there is no axis ", axis, " to scan at rank ", rank, "."));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Tensor to_front(const Tensor& x, std::int64_t axis, bool reversed) {
  const Tensor rows = moveaxis(x, axis_among(axis, x.rank()), 0);
  return reversed ? slice(rows, range({}, {}, -1)) : rows;
}

Tensor common_length(const Inputs& in, std::int64_t axis) {
  const auto length_of = [&](const Tensor& x) { return x.shape()[axis_among(axis, x.rank())]; };
  for (std::size_t i = 1; i < in.size(); ++i) {
    if (length_of(in[i]) == length_of(in[0])) continue;
    throw ShapeError(
        message("what it scans must have one length, not ", length_of(in[0]), " and ", length_of(in[i]), "."));
  }
  return tensor(length_of(in[0]));
}

Tensor head(const Tensor& x, std::int64_t length) {
  if (length < 0 || length > x.shape()[0]) throw ValueError(message("the length ", length, " is outside ", x, "."));
  return slice(x, range(0, length));
}

Tensor padded(const Tensor& x, std::int64_t length) {
  std::vector<PadWidth> widths(x.shape().size(), PadWidth{0, 0});
  widths[0] = {0, length - x.shape()[0]};
  return pad(x, widths);
}

// A loop is the only owner of its list after the first round, so each later round adds in place.
Value appended(const Inputs& in) {
  if (in.object<Sequence>(0).elements.size() >= Sequence::longest) {
    throw ValueError(message("it is past the limit of ", Sequence::longest, " rounds with an output each."));
  }
  Value list = in.take_value(0);
  if (list.object.use_count() > 1) list.object = std::make_shared<Sequence>(static_cast<Sequence&>(*list.object));
  static_cast<Sequence&>(*list.object).elements.push_back(in.take(1));
  return list;
}

Tensor stacked(const Inputs& in, std::int64_t axis, bool reversed) {
  const std::vector<Tensor>& rows = in.object<Sequence>(0).elements;
  if (rows.empty()) return moveaxis(in[1], 0, axis_among(axis, in[1].rank()));
  const int place = axis_among(axis, rows[0].rank() + 1);
  return reversed ? stack(std::vector(rows.rbegin(), rows.rend()), place) : stack(rows, place);
}

Tensor sequence_length(const Inputs& in) {
  const std::size_t length = in.object<Sequence>(0).elements.size();
  for (std::size_t i = 1; i < in.size(); ++i) {
    const std::size_t other = in.value(i).tensor.defined() ? length : in.object<Sequence>(i).elements.size();
    if (other != length)
      throw ShapeError(message("its sequences must have one length, not ", length, " and ", other, "."));
  }
  return tensor(static_cast<std::int64_t>(length));
}

Value run(Part part, const Inputs& in, std::int64_t axis, bool reversed) {
  switch (part) {
    case Part::read:
      return in.variable(0).value();
    case Part::truth:
      return tensor(holds(in[0]));
    case Part::goes_on:
      return tensor((!in.has(0) || in.integer(1) < in.integer(0)) && (in.size() < 3 || holds(in[2])));
    case Part::increment:
      return in.take(0) + 1;
    case Part::to_front:
      return to_front(in[0], axis, reversed);
    case Part::common_length:
      return common_length(in, axis);
    case Part::row:
      return slice(in[0], in.integer(1));
    case Part::head:
      return head(in[0], in.integer(1));
    case Part::padded:
      return padded(in[0], in.integer(1));
    case Part::append:
      return appended(in);
    case Part::stacked:
      return stacked(in, axis, reversed);
    case Part::sequence_length:
      return sequence_length(in);
    case Part::element:
      break;
  }
  return in.value(0).tensor.defined() ? in[0]
                                      : in.object<Sequence>(0).elements.at(static_cast<std::size_t>(in.integer(1)));
}

}  // namespace

Wire add_part(Draft& draft, const Node& site, Part part, const Wires& inputs, std::int64_t axis, bool reversed) {
  Node node = named_as(site);
  node.attributes().emplace("#part", static_cast<std::int64_t>(part));
  if (axis != 0) node.attributes().emplace("axis", axis);
  if (reversed) node.attributes().emplace("reversed", true);
  Wire result = draft.add(std::move(node), inputs);
  const bool counts = part == Part::goes_on || part == Part::common_length || part == Part::sequence_length;
  if (counts) return result;
  const Wire& data = inputs[part == Part::append ? 1 : 0];
  result.hidden = data.hidden;
  result.dtype = data.dtype;
  return result;
}

Behaviour behaviour_of_part(const Node& node) {
  const Part part = part_of(node);
  return {part == Part::read ? Effect::reads : Effect::none,
          part == Part::common_length || part == Part::sequence_length};
}

Kernel bind_part(const Node& node) {
  const Part part = part_of(node);
  if (part == Part::read) return [](Inputs in) -> Results { return in.variable(0).value(); };
  return [part, axis = node.integer("axis", 0), reversed = node.flag("reversed", false)](Inputs in) -> Results {
    return run(part, in, axis, reversed);
  };
}

}  // namespace tapegrad::importer::onnx

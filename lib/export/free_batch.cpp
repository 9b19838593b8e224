#include "export/free_batch.hpp"

#include <algorithm>

#include "ops/op.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad::exporter {
namespace {

template <class T>
using Three = std::array<T, 3>;

bool are_same(const Tensor& a, const Tensor& b) {
  return detail::id_of(a) == detail::id_of(b) || (a.shape() == b.shape() && bytes_of(a) == bytes_of(b));
}

bool are_same(const Three<Tensor>& values) { return are_same(values[0], values[1]) && are_same(values[0], values[2]); }

bool is_fixed(const Lengths& lengths) {
  return std::ranges::count(lengths, 0, &Length::per_row) == std::ssize(lengths);
}

// 0, 1, 2 and so on along `axis` of `x`.
Tensor places_along(const Tensor& x, int axis) {
  Shape shape{x.shape()[axis]};
  while (detail::rank_of(shape) < x.rank() - axis) shape.push_back(1);
  return reshape(cast(arange(x.shape()[axis], int64), x.dtype()), shape);
}

class Unifier {
 public:
  explicit Unifier(const Three<Probe>& probes) : probes_(probes) {}

  Program run() && {
    const Program& first = probes_[0].program;
    for (const auto& [rows, other] : probes_) {
      require(other.nodes.size() == first.nodes.size() && other.outputs == first.outputs, other_ops);
      require(other.clamped_lengths == first.clamped_lengths, "a slice would leave out rows of a longer batch");
    }
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < first.nodes.size(); ++place) {
      Node node = unified(place);
      for (std::size_t& input : node.inputs) input = places[input];
      places.push_back(node.op == "constant" ? add_constant(std::move(node), place) : add(std::move(node)));
    }
    program_.input_count = first.input_count;
    for (const std::size_t output : first.outputs) program_.outputs.push_back(places[output]);
    return std::move(program_);
  }

 private:
  static constexpr std::string_view other_ops = "it runs other ops for another number of rows";
  static constexpr std::string_view other_numbers = "it uses numbers that it works out from the number of rows";

  static void require(bool holds, std::string_view otherwise) {
    if (!holds) throw ValueError(std::string(otherwise));
  }

  Node unified(std::size_t place) const {
    Node node = probes_[0].program.nodes[place];
    for (const auto& [rows, program] : probes_) {
      const Node& other = program.nodes[place];
      require(other.op == node.op && other.inputs == node.inputs && other.dtype == node.dtype, other_ops);
    }
    node.shape = fitted(place, &Node::shape);
    node.integers = fitted(place, &Node::integers);
    // Writers take no other integers that vary.
    const auto starts = node.op == "slice" || node.op == "unslice" ? std::ssize(node.shape) : 0;
    require(is_fixed({node.integers.begin() + starts, node.integers.end()}), other_ops);
    return node;
  }

  Lengths fitted(std::size_t place, Lengths Node::* member) const {
    Lengths lengths = probes_[0].program.nodes[place].*member;
    for (const auto& [rows, program] : probes_)
      require((program.nodes[place].*member).size() == lengths.size(), other_ops);
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      const auto in = [&](const Probe& probe) { return (probe.program.nodes[place].*member)[i].fixed; };
      const std::int64_t slope = (in(probes_[1]) - in(probes_[0])) / (probes_[1].rows - probes_[0].rows);
      lengths[i] = {in(probes_[0]) - slope * probes_[0].rows, slope};
      for (const Probe& probe : probes_) {
        require(lengths[i].at(probe.rows) == in(probe), "one of its lengths is not linear in the number of rows");
      }
    }
    return lengths;
  }

  std::size_t add(Node node) {
    const auto is_constant = [&](std::size_t input) { return program_.nodes[input].value.defined(); };
    if (!is_fixed(node.shape) || !is_fixed(node.integers) || !std::ranges::all_of(node.inputs, is_constant)) {
      node.value = {};
    }
    return program_.add(std::move(node));
  }

  std::size_t add_value(const Tensor& value) {
    return add({"constant", {}, value.dtype(), lengths_of(value.shape()), {}, value});
  }

  // `base + step * counts`, where the node `counts` is of int64.
  std::size_t add_linear(std::size_t base, const Tensor& step, std::size_t counts, const Lengths& shape) {
    const DType dtype = step.dtype();
    if (dtype != int64) counts = add({"cast", {counts}, dtype, program_.nodes[counts].shape});
    return add({"add", {base, add({"multiply", {add_value(step), counts}, dtype, shape})}, dtype, shape});
  }

  // Values of one shape, such as the divisor of a mean.
  std::size_t add_numbers(const Three<Tensor>& values) {
    if (are_same(values)) return add_value(values[0]);
    const DType dtype = values[0].dtype();
    require(dtype != boolean && dtype != uint8, other_numbers);
    const Tensor rise = values[1] - values[0];
    const std::int64_t run = probes_[1].rows - probes_[0].rows;
    const Tensor slope = is_floating(dtype) ? rise / run : floor_divide(rise, run);
    const Tensor base = values[0] - slope * probes_[0].rows;
    for (std::size_t i = 0; i < values.size(); ++i)
      require(are_same(base + slope * probes_[i].rows, values[i]), other_numbers);
    return add_linear(add_value(base), slope, add({"rows", {}, int64}), lengths_of(base.shape()));
  }

  // Along an axis whose length varies, a constant must repeat itself, as a seed does, or count, as `arange` does.
  std::size_t add_constant(Node node, std::size_t place) {
    Three<Tensor> values;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = probes_[i].program.nodes[place].value;
    if (are_same(values)) return add(std::move(node));
    const DeviceScope beside_them(values[0].device());
    std::optional<int> counted;
    Three<Tensor> steps;
    for (int axis = 0; axis < values[0].rank(); ++axis) {
      if (node.shape[static_cast<std::size_t>(axis)].per_row == 0) continue;
      for (std::size_t i = 0; i < values.size(); ++i) {
        const Tensor whole = std::exchange(values[i], detail::slice_axis(values[i], axis, range(0, 1)));
        require(whole.size() > 0, other_ops);
        if (are_same(broadcast_to(values[i], whole.shape()), whole)) continue;
        require(counted.value_or(axis) == axis && node.dtype != boolean && node.dtype != uint8, other_numbers);
        counted = axis;
        steps[i] = detail::slice_axis(whole, axis, range(1, 2)) - values[i];
        require(are_same(values[i] + steps[i] * places_along(whole, axis), whole), other_numbers);
      }
    }
    std::size_t core = add_numbers(values);
    if (counted) {
      require(std::ranges::all_of(steps, &Tensor::defined) && are_same(steps), other_numbers);
      Lengths column(node.shape.size(), 1), shape = lengths_of(steps[0].shape());
      const auto axis = static_cast<std::size_t>(*counted);
      column[axis] = shape[axis] = node.shape[axis];
      core = add_linear(core, steps[0], add({"reshape", {add({"arange", {}, int64, {shape[axis]}})}, int64, column}),
                        shape);
    }
    return add({"broadcast_to", {core}, node.dtype, node.shape});
  }

  const Three<Probe>& probes_;
  Program program_;
};

}  // namespace

Program with_free_batch(const std::array<Probe, 3>& probes) { return Unifier(probes).run(); }

}  // namespace tapegrad::exporter

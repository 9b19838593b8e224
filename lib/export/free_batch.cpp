#include "export/free_batch.hpp"

#include <algorithm>
#include <functional>

#include "ops/op.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad::exporter {
namespace {

bool are_same(const Tensor& a, const Tensor& b) {
  return detail::id_of(a) == detail::id_of(b) || (a.shape() == b.shape() && bytes_of(a) == bytes_of(b));
}

bool are_same(const Tensors& values) {
  return std::ranges::all_of(values, [&](const Tensor& value) { return are_same(values[0], value); });
}

bool have_same_ops(const Program& a, const Program& b) {
  const auto is_alike = [](const Node& x, const Node& y) {
    return x.op == y.op && x.inputs == y.inputs && x.dtype == y.dtype;
  };
  return a.outputs == b.outputs && std::ranges::equal(a.nodes, b.nodes, is_alike);
}

// Whether that holds for any number of rows.
bool is_at_most(Length a, Length b) { return a.at(1) <= b.at(1) && a.per_row <= b.per_row; }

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
  Unifier(const std::vector<Probe>& probes, const std::optional<Program>& for_one_row)
      : probes_(probes),
        for_one_row_(for_one_row && have_same_ops(*for_one_row, probes[0].program) ? &*for_one_row : nullptr) {}

  Program run() && {
    const Program& first = probes_[0].program;
    for (const auto& [rows, other] : probes_) {
      require(have_same_ops(other, first) && other.ranges.size() == first.ranges.size(), other_ops);
    }
    for (std::size_t place = 0; place < first.ranges.size(); ++place) check_range(place);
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
  static constexpr std::string_view other_numbers =
      "it or its derivatives use numbers that are not linear in the number of rows";

  static void require(bool holds, std::string_view otherwise) {
    if (!holds) throw ValueError(std::string(otherwise));
  }

  void check_range(std::size_t place) const {
    const Lengths range = fitted([&](const Program& program) -> auto& { return program.ranges[place]; });
    const Length length = range[0], low = range[1], high = range[2], step = range[3];
    const bool is_inside = is_at_most(0, low) && is_at_most(low, high) && is_at_most(high, length);
    require(is_fixed(range) || (is_inside && (step == 1 || step == -1)),
            "a slice along the batch has a stride, or bounds that some batches would cut short");
  }

  Node unified(std::size_t place) const {
    Node node = probes_[0].program.nodes[place];
    node.shape = fitted([&](const Program& program) -> auto& { return program.nodes[place].shape; });
    node.integers = fitted([&](const Program& program) -> auto& { return program.nodes[place].integers; });
    // Writers take no other integers that vary.
    const auto starts = node.op == "slice" || node.op == "unslice" ? std::ssize(node.shape) : 0;
    require(is_fixed({node.integers.begin() + starts, node.integers.end()}), other_ops);
    return node;
  }

  Lengths fitted(const std::function<const Lengths&(const Program&)>& lengths_in) const {
    Lengths lengths = lengths_in(probes_[0].program);
    for (const auto& [rows, program] : probes_) require(lengths_in(program).size() == lengths.size(), other_ops);
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      const auto in = [&](const Probe& probe) { return lengths_in(probe.program)[i].fixed; };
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

  // Values of one shape, such as the divisor of a mean: one for each probe, and then perhaps that for one row.
  std::size_t add_numbers(const Tensors& values) {
    if (are_same(values)) return add_value(values[0]);
    const DType dtype = values[0].dtype();
    require(dtype != boolean && dtype != uint8, other_numbers);
    const Tensor rise = values[1] - values[0];
    const std::int64_t run = probes_[1].rows - probes_[0].rows;
    const Tensor slope = is_floating(dtype) ? rise / run : floor_divide(rise, run);
    const Tensor base = values[0] - slope * probes_[0].rows;
    for (std::size_t i = 0; i < values.size(); ++i) {
      require(are_same(base + slope * (i < probes_.size() ? probes_[i].rows : 1), values[i]), other_numbers);
    }
    return add_linear(add_value(base), slope, add({"rows", {}, int64}), lengths_of(base.shape()));
  }

  // Along an axis whose length varies, a constant must repeat itself, as a seed does, or count, as `arange` does.
  std::size_t add_constant(Node node, std::size_t place) {
    Tensors values;
    for (const Probe& probe : probes_) values.push_back(probe.program.nodes[place].value);
    if (for_one_row_ && is_fixed(node.shape)) values.push_back(for_one_row_->nodes[place].value);
    if (are_same(values)) return add(std::move(node));
    const DeviceScope beside_them(values[0].device());
    std::optional<int> counted;
    Tensors steps(values.size());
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

  const std::vector<Probe>& probes_;
  const Program* for_one_row_;
  Program program_;
};

}  // namespace

Program with_free_batch(const std::vector<Probe>& probes, const std::optional<Program>& for_one_row) {
  return Unifier(probes, for_one_row).run();
}

}  // namespace tapegrad::exporter

#include "export/program.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "launch/copy.hpp"
#include "ops/op.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad::exporter {
namespace {

// A constant of up to this many elements costs a file less than the ops that would make it.
constexpr std::int64_t few_elements = 64;

// `x` with length 1 along each axis along which it only repeats itself.
Tensor without_repeats(Tensor x) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Tensor first = detail::slice_axis(x, axis, range(0, 1));
    if (x.shape()[axis] > 1 && bytes_of(broadcast_to(first, x.shape())) == bytes_of(x)) x = first;
  }
  return x;
}

class Simplifier {
 public:
  explicit Simplifier(Program& simpler) : program_(simpler) {}

  std::size_t add(Node node) {
    if (node.op == "input" || node.op == "unsupported") return append(std::move(node));
    if (node.op == "constant" || folds(node)) return add_constant(node);
    if (node.op == "reshape" && program_.nodes[node.inputs[0]].op == "reshape") {
      node.inputs = program_.nodes[node.inputs[0]].inputs;
    }
    return changes_nothing(node) ? node.inputs[0] : add_once(std::move(node));
  }

 private:
  // A weight is not stored again for its transpose, and a few unit seeds do not become a whole layer's derivatives.
  bool folds(const Node& node) const {
    if (!node.value.defined()) return false;
    std::int64_t operands = 0;
    for (const std::size_t input : node.inputs) operands += stored_[input];
    if (is_view(node.op)) return operands <= few_elements && node.value.size() <= few_elements;
    return node.value.size() <= std::max(operands, few_elements);
  }

  bool changes_nothing(const Node& node) const {
    if (!is_view(node.op) || node.shape != program_.nodes[node.inputs[0]].shape) return false;
    if (node.op == "transpose") return std::ranges::is_sorted(node.integers);
    return std::ranges::all_of(node.integers, [](Length each) { return each == 0 || each == 1; });
  }

  std::size_t add_constant(const Node& node) {
    const bool stays_whole = !node.name.empty() || node.value.size() <= few_elements;
    const Tensor value = stays_whole ? node.value : without_repeats(node.value);
    const std::size_t stored = add_once({"constant", {}, node.dtype, lengths_of(value.shape()), {}, value, node.name});
    if (value.shape() == node.value.shape()) return stored;
    return add_once({"broadcast_to", {stored}, node.dtype, node.shape, {}, node.value});
  }

  std::size_t add_once(Node node) {
    // Two variables stay two, whatever they hold.
    if (!node.name.empty()) return append(std::move(node));
    const std::string bytes = node.op == "constant" ? bytes_of(node.value) : "";
    const auto [found, is_new] =
        known_.try_emplace({node.op, node.inputs, node.dtype, node.shape, node.integers, bytes});
    if (is_new) found->second = append(std::move(node));
    return found->second;
  }

  std::size_t append(Node node) {
    stored_.push_back(node.op == "constant" ? node.value.size() : is_view(node.op) ? stored_[node.inputs[0]] : 0);
    return program_.add(std::move(node));
  }

  Program& program_;
  std::vector<std::int64_t> stored_;  // for each node, how many elements of the file it shows
  std::map<std::tuple<std::string_view, std::vector<std::size_t>, DType, Lengths, Lengths, std::string>, std::size_t>
      known_;
};

// Makes `program` anew from what `add` gives for each node, once its inputs are renumbered.
void rebuild(Program& program, const auto& add) {
  std::vector<std::size_t> places;
  for (Node& node : std::exchange(program.nodes, {})) {
    for (std::size_t& input : node.inputs) input = places[input];
    places.push_back(add(places.size(), std::move(node)));
  }
  for (std::size_t& output : program.outputs) output = places[output];
}

}  // namespace

std::string bytes_of(const Tensor& x) {
  const Tensor host = kernel::on_device(op, x, Device::cpu());
  if (host.size() == 0) return {};
  return {detail::data_of<char>(host), static_cast<std::size_t>(host.size()) * item_size(host.dtype())};
}

void prune(Program& program) {
  std::vector<bool> is_needed(program.nodes.size());
  std::fill_n(is_needed.begin(), program.input_count, true);
  for (const std::size_t output : program.outputs) is_needed[output] = true;
  for (std::size_t place = program.nodes.size(); place-- > 0;) {
    if (!is_needed[place]) continue;
    for (const std::size_t input : program.nodes[place].inputs) is_needed[input] = true;
  }
  rebuild(program, [&](std::size_t place, Node node) { return is_needed[place] ? program.add(std::move(node)) : 0; });
}

void keep_weights_apart(Program& program) {
  const auto is_plain = [&](std::size_t input) {
    return program.nodes[input].value.defined() && program.nodes[input].name.empty();
  };
  for (Node& node : program.nodes) {
    if (!std::ranges::all_of(node.inputs, is_plain)) node.value = {};
  }
}

void simplify(Program& program) {
  Simplifier simplifier(program);
  rebuild(program, [&](std::size_t /*place*/, Node node) { return simplifier.add(std::move(node)); });
  prune(program);
}

}  // namespace tapegrad::exporter

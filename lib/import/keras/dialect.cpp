#include "import/keras/dialect.hpp"

#include <algorithm>

#include <tapegrad/dispatch/operand.hpp>
#include <tapegrad/ops/conversion.hpp>

#include "import/passes/float64.hpp"

namespace tapegrad::importer::keras {
namespace {

class NodeContext final : public CallContext {
 public:
  NodeContext(const LayerNode& node, const Inputs& inputs, DType model_dtype, bool all_in_float64)
      : CallContext(model_dtype, all_in_float64), node_(node), inputs_(inputs) {}

  const Tensor& value_of(Weight weight) const override {
    return inputs_[inputs_.size() - node_.weights.size() + place_of(weight)];
  }

  void assign(Weight state, const Tensor& value) const override {
    const Variable& variable = inputs_.variables()[node_.variables.at(place_of(state))];
    variable.assign(cast(value, variable.dtype()));
  }

 private:
  std::size_t place_of(Weight weight) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(node_.weights, weight.index) - node_.weights.begin());
  }

  const LayerNode& node_;
  const Inputs& inputs_;
};

Results run(const LayerNode& node, const Inputs& inputs, const CallContext& context) {
  detail::pool::Vector<Masked> tensors;
  std::size_t next = 0;
  for (const bool has_mask : node.has_mask) {
    tensors.emplace_back(inputs.value(next++).tensor);  // it may be complex
    if (has_mask) tensors.back().mask = inputs.value(next++).tensor;
  }
  Outputs outputs = run_layer(*node.step->layer, context, filled(*node.step, tensors), node.training);
  check_output_count(*node.step, outputs.size());
  Results results;
  for (Masked& output : outputs) {
    results.push_back(std::move(output.value));
    if (node.gives_masks) results.push_back(std::move(output.mask));
  }
  return results;
}

class Keras final : public Dialect {
 public:
  Keras(std::vector<LayerNode> nodes, DType floating) : nodes_(std::move(nodes)), floating_(floating) {}

  std::optional<Behaviour> behaviour(const Node& node) const override {
    return Behaviour{node.has(layer_attribute) ? layer_of(node).effect : Effect::reads};
  }

  Kernel bind(const Node& node) const override {
    if (!node.has(layer_attribute)) return [](Inputs in) -> Results { return in.variable(0).value(); };
    return [layer = layer_of(node), floating = floating_, is_float64 = default_floating(node) == float64](Inputs in) {
      return run(layer, in, NodeContext(layer, in, floating, is_float64));
    };
  }

  Kernel fuse(const Node& /*producer*/, const Node& /*consumer*/) const override { return nullptr; }

 private:
  const LayerNode& layer_of(const Node& node) const {
    return nodes_.at(static_cast<std::size_t>(node.integer(layer_attribute)));
  }

  std::vector<LayerNode> nodes_;
  DType floating_;
};

}  // namespace

std::shared_ptr<const Dialect> make_dialect(std::vector<LayerNode> nodes, DType floating) {
  return std::make_shared<Keras>(std::move(nodes), floating);
}

}  // namespace tapegrad::importer::keras

#include "import/tensorflow/dialect.hpp"

#include <algorithm>
#include <unordered_map>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/complex.hpp>
#include <tapegrad/ops/matmul.hpp>

#include "core/fail.hpp"
#include "core/no_destructor.hpp"
#include "import/tensorflow/node_def.hpp"
#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/shape.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using Table = std::unordered_map<std::string_view, Handler>;

const Table& real_table() {
#define TAPEGRAD_LIST(name) name##_handlers(),
  static const detail::NoDestructor table(table_of({TAPEGRAD_TENSORFLOW_FAMILIES(TAPEGRAD_LIST)}));
#undef TAPEGRAD_LIST
  return *table;
}

const Table& complex_table() {
  static const detail::NoDestructor table(table_of({complex_handlers()}));
  return *table;
}

const Handler* find(const Table& table, std::string_view op) {
  const auto found = table.find(op);
  return found == table.end() ? nullptr : &found->second;
}

// The first type among the attributes that satisfies `wanted`.
std::optional<ElementType> type_among(const Node& node, bool (*wanted)(ElementType)) {
  for (const auto& [name, value] : node.attributes()) {
    const auto* type = std::get_if<ElementType>(&value);
    if (type && wanted(*type)) return *type;
  }
  return std::nullopt;
}

// RFFT and its kin may leave their complex types to the defaults.
const Handler* handler_for(const Node& node) {
  const Handler* real = find(real_table(), node.op);
  const Handler* complex = find(complex_table(), node.op);
  return complex && (!real || type_among(node, is_complex)) ? complex : real;
}

Kernel on_each_part(Kernel kernel) {
  return [kernel = std::move(kernel)](Inputs in) {
    const auto run_on = [&](Tensor (&part)(const Tensor&)) {
      std::vector<Value> values;
      values.reserve(in.size());
      for (std::size_t i = 0; i < in.size(); ++i) {
        values.push_back(in.value(i).is_complex() ? Value(part(in.value(i).tensor)) : in.value(i));
      }
      std::vector<Inputs::Argument> arguments;
      arguments.reserve(values.size());
      for (Value& value : values) arguments.push_back({&value, true});
      return kernel(Inputs(arguments, in.variables()));
    };
    Results results = run_on(real);
    Results imaginary = run_on(imag);
    for (std::size_t i = 0; i < results.size(); ++i) {
      Tensor& result = results[i].tensor;
      if (result.defined()) result = complex(result, imaginary[i].tensor);
    }
    return results;
  };
}

bool is_real_floating(ElementType type) { return !is_complex(type) && is_floating(dtype_for(type).value_or(boolean)); }

Results product_plus(Inputs in) {
  const Tensor& weights = in[1];
  if (in[0].rank() != 2 || weights.rank() != 2) {
    detail::fail<ShapeError>("MatMul", "it takes matrices, not ", in[0], " and ", weights, ".");
  }
  const bool is_bias = is_floating(weights.dtype()) && in[2].rank() == 1 && in[2].size() == weights.shape()[1];
  return is_bias ? linear(in[0], weights, in[2]) : matmul(in[0], weights) + in[2];
}

class TensorFlow final : public Dialect {
 public:
  explicit TensorFlow(std::map<std::string, OpHandler> user_handlers) : user_handlers_(std::move(user_handlers)) {}

  std::optional<Behaviour> behaviour(const Node& node) const override {
    if (user_handlers_.contains(node.op)) return Behaviour{Effect::opaque};
    const Handler* handler = handler_for(node);
    if (!handler) return std::nullopt;
    return Behaviour{handler->traits.effect, handler->traits.shape_only};
  }

  Kernel bind(const Node& node) const override {
    if (const auto own = user_handlers_.find(node.op); own != user_handlers_.end()) {
      return [handler = own->second, &node](Inputs in) -> Results { return handler(in.tensors(), node); };
    }
    const auto is_foreign = [](ElementType type) { return type == ElementType::string || type == ElementType::other; };
    if (const auto type = type_among(node, is_foreign)) unsupported(detail::message("on ", name_of(*type)));
    const Handler& handler = *handler_for(node);
    const auto complex_type = type_among(node, is_complex);
    const bool needs_parts = complex_type && &handler != find(complex_table(), node.op);
    const bool uses_variable = handler.traits.effect == Effect::reads || handler.traits.effect == Effect::writes;
    if (needs_parts && (!handler.traits.partwise || uses_variable))
      unsupported(detail::message("on ", name_of(*complex_type)));
    Kernel kernel = handler.kernel_for(node);
    return needs_parts ? on_each_part(std::move(kernel)) : kernel;
  }

  Kernel fuse(const Node& producer, const Node& consumer) const override {
    if (producer.op == "Reshape" && consumer.op == "Sum" && producer.inputs.size() == 2 &&
        !consumer.flag("keep_dims", false) && type_among(consumer, is_real_floating)) {
      return sum_of_reshaped;
    }
    const bool adds = consumer.op == "BiasAdd" || consumer.op == "AddV2" || consumer.op == "Add";
    if (producer.op != "MatMul" || !adds || producer.inputs.size() != 2 || type_among(producer, is_complex) ||
        producer.flag("transpose_a", false) || producer.flag("transpose_b", false)) {
      return nullptr;
    }
    return product_plus;
  }

 private:
  std::map<std::string, OpHandler> user_handlers_;
};

}  // namespace

std::shared_ptr<const Dialect> make_dialect(const std::map<std::string, OpHandler>& user_handlers) {
  for (const auto& [op, handler] : user_handlers) {
    if (!handler) detail::fail<ValueError>("load_model", "the handler for ", op, " is empty.");
    if (std::ranges::count(structural_op_names(), op)) {
      detail::fail<ValueError>("load_model", op, " is part of a graph's structure, and can have no handler.");
    }
  }
  return std::make_shared<TensorFlow>(user_handlers);
}

Kernel kernel_as(std::string_view op, Node node) {
  node.op = op;
  return real_table().at(op).kernel_for(node);
}

std::vector<std::string_view> declared_outputs(std::string_view op) {
  const Handler* handler = find(real_table(), op);
  if (!handler) handler = find(complex_table(), op);
  return words_of(handler ? handler->traits.outputs : "");
}

}  // namespace tapegrad::importer::tensorflow

std::vector<std::string> tapegrad::supported_tensorflow_ops() {
  using namespace importer::tensorflow;
  std::vector<std::string> names;
  for (const std::string_view op : structural_op_names()) names.emplace_back(op);
  for (const Table* table : {&real_table(), &complex_table()}) {
    for (const auto& [op, handler] : *table) names.emplace_back(op);
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

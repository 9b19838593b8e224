#include "import/keras/layers/tensorflow_op.hpp"

#include <cctype>
#include <charconv>
#include <map>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/conversion.hpp>

#include "core/no_destructor.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/passes/float64.hpp"
#include "import/run/row_roles.hpp"
#include "import/tensorflow/dialect.hpp"

namespace tapegrad::importer::keras {
namespace {

// Protobuf's JSON has 64-bit integers as text.
std::int64_t integer_in(std::string_view digits, const Config& source) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) source.refuse("an integer");
  return value;
}

std::int64_t integer_of(const Config& value) {
  return value.is_text() ? integer_in(value.text(), value) : value.integer(0);
}

// And it has bytes in base64.
std::string text_of(const Config& value) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  unsigned bits = 0, count = 0;
  for (const char letter : value.text()) {
    if (letter == '=') break;
    const std::size_t digit = alphabet.find(letter);
    if (digit == std::string_view::npos) value.refuse("base64");
    bits = bits << 6U | static_cast<unsigned>(digit);
    if ((count += 6) >= 8) bytes.push_back(static_cast<char>(bits >> (count -= 8)));
  }
  return bytes;
}

ElementType type_of(const Config& value) {
  std::string name = value.text();
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (!name.starts_with("dt_")) value.refuse("a type");
  return element_type_named(name == "dt_float" ? "float32" : name == "dt_double" ? "float64" : name.substr(3));
}

template <class Element>
std::vector<Element> list_of(const Config& list, Element (*read)(const Config&)) {
  std::vector<Element> elements;
  for (const Config& item : list.items()) elements.push_back(read(item));
  return elements;
}

detail::Attribute attribute_of(const Config& value) {
  if (value.has("b")) return value["b"].flag();
  if (value.has("i")) return integer_of(value["i"]);
  if (value.has("f")) return value["f"].real();
  if (value.has("s")) return text_of(value["s"]);
  if (value.has("type")) return type_of(value["type"]);
  if (value.has("shape")) {
    if (value["shape"]["unknownRank"].flag(false)) return PartialShape();
    return PartialShape(
        list_of<std::int64_t>(value["shape"]["dim"], [](const Config& axis) { return integer_of(axis["size"]); }));
  }
  const Config& list = value["list"];
  if (list.has("i")) return list_of(list["i"], integer_of);
  if (list.has("f")) return list["f"].tensor().to_vector<double>();
  if (list.has("type")) return list_of(list["type"], type_of);
  if (!list.is_object() || !list.items().empty()) unsupported("with the attribute " + value.key());
  return {};
}

// JSON has lost a constant's dtype. It is that of the op's operands if it can be, as for the 2 of `x * 2`.
Tensor typed_constant(const Tensor& stored, DType operands, DType floating) {
  if (is_floating(stored.dtype()))
    return cast(stored, detail::has_derivatives(operands) ? detail::part_dtype(operands) : floating);
  if (!is_integer(stored.dtype())) return stored;
  return operands == int64 ? stored : cast(stored, int32);
}

}  // namespace

TensorFlowOp::TensorFlowOp(Node node, bool in_float64) {
  static const detail::NoDestructor dialect(tensorflow::make_dialect({}));
  if (in_float64) convert_to_float64(node);
  node_ = std::make_shared<const Node>(std::move(node));
  const std::optional<Behaviour> behaviour = (*dialect)->behaviour(*node_);
  if (!behaviour || (behaviour->effect != Effect::none && behaviour->effect != Effect::checks)) {
    unsupported("with the op " + node_->op);
  }
  kernel_ = (*dialect)->bind(*node_);
}

Outputs TensorFlowOp::operator()(const std::vector<Tensor>& inputs) const {
  std::vector<Value> values(inputs.begin(), inputs.end());
  std::vector<Inputs::Argument> arguments;
  arguments.reserve(values.size());
  for (Value& value : values) arguments.push_back({&value, true});
  Results results = kernel_(Inputs(arguments, {}));
  Outputs outputs;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (results[index].object) unsupported("with the op " + node_->op + ", whose result is no tensor");
    outputs.emplace_back(std::move(results[index].tensor));
  }
  return outputs;
}

Layer tensorflow_op_layer(LayerBuilder& builder) {
  const Config& definition = builder["node_def"];
  if (!definition.is_object()) unsupported("with a node_def that is not JSON");
  Node node;
  node.op = definition["op"].text();
  for (const Config& attribute : definition["attr"].items()) {
    if (!attribute.key().starts_with('_')) node.attributes().emplace(attribute.key(), attribute_of(attribute));
  }
  std::map<std::int64_t, Tensor> constants;
  for (const Config& constant : builder["constants"].items()) {
    constants.emplace(integer_in(constant.key(), constant), constant.tensor());
  }
  const DType floating = builder.uses_float64() ? float64 : float32;
  const DType operands = node.dtype(node.has("Tparams") ? "Tparams" : "T", floating);
  for (auto& [place, constant] : constants) {
    constant = typed_constant(constant, operands == float32 ? floating : operands, floating);
  }

  const bool treats_rows_alike = row_role_of(node).on_rows == OnRows::same_ops;
  std::optional<TensorFlowOp> op;
  if (node.op != "Identity" && node.op != "IdentityN") op.emplace(std::move(node), builder.uses_float64());
  return {.forward = [=](const Call& call) -> Outputs {
            std::vector<Tensor> inputs;
            for (const Masked& input : call.inputs().flattened()) inputs.push_back(input.value);
            for (const auto& [place, constant] : constants) {
              if (place < 0 || place > std::ssize(inputs)) throw FileError("a constant has no place among its inputs.");
              inputs.insert(inputs.begin() + place, constant);
            }
            return op ? (*op)(inputs) : inputs;
          },
          .autocasts = false,
          .treats_rows_alike = treats_rows_alike};
}

}  // namespace tapegrad::importer::keras

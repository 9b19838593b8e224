#include "import/passes/float64.hpp"

#include <algorithm>
#include <unordered_set>

#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/block.hpp"
#include "import/graph/contents.hpp"
#include "ops/complex/parts.hpp"

namespace tapegrad::importer {
namespace {

// What a node keeps of its conversion, as attributes under names that no op has.
constexpr std::string_view converted_mark = "#float64";
std::string original_of(std::string_view attribute) { return std::string("#original ").append(attribute); }

ElementType converted(ElementType type) {
  if (is_complex(type)) return ElementType::complex128;
  return dtype_for(type) == float32 ? ElementType::float64 : type;
}

bool is_short(const Tensor& x) { return x.defined() && detail::part_dtype(x.dtype()) == float32; }

Tensor widened(const Tensor& x) { return cast(x, is_complex(x.dtype()) ? complex128 : float64); }

// A constant that repeats its elements stays a view of them, since a small file may give it a huge shape.
void convert_stored(Tensor& x) {
  if (!is_short(x)) return;
  if (is_complex(x.dtype())) {
    detail::Parts parts = detail::parts_of(x);
    convert_stored(parts.real);
    convert_stored(parts.imag);
    x = detail::joined(parts);
    return;
  }
  const auto strides = detail::strides_of(x);
  Shape distinct = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (strides[axis] == 0) distinct[axis] = std::min<std::int64_t>(distinct[axis], 1);
  }
  x = distinct == x.shape() ? widened(x) : broadcast_to(widened(detail::make_view(x, distinct, strides)), x.shape());
}

void convert(Value& constant) { convert_stored(constant.tensor); }

void convert_attributes(Node& node) {
  std::map<std::string, detail::Attribute, std::less<>> notes;
  notes.emplace(converted_mark, true);
  for (auto& [name, value] : node.attributes()) {
    if (auto* stored = std::get_if<Tensor>(&value)) convert_stored(*stored);
    if (auto* types = std::get_if<std::vector<ElementType>>(&value)) {
      for (ElementType& type : *types) type = converted(type);
    }
    if (auto* type = std::get_if<ElementType>(&value); type && converted(*type) != *type) {
      notes.emplace(original_of(name), std::exchange(*type, converted(*type)));
    }
  }
  node.attributes().merge(notes);
}

// In place, since saved gradients, `graph_between` and `find_tensor` know the graphs by their addresses.
void convert_graphs(const Graph& outermost) {
  std::unordered_set<const Graph*> seen;
  std::vector pending{&outermost};
  while (!pending.empty()) {
    const Graph* graph = pending.back();
    pending.pop_back();
    if (!seen.insert(graph).second) continue;
    for (Node& node : const_cast<Graph*>(graph)->nodes) {
      convert(node.constant);
      if (node.kind == Node::Kind::op) convert_attributes(node);
      for (const auto& body : node.bodies) pending.push_back(body.get());
      if (!node.gradient) continue;
      auto gradient = std::make_shared<SavedGradient>(*node.gradient);
      for (SavedGradient::Capture& capture : gradient->captures) convert(capture.constant);
      pending.push_back(gradient->rule.get());
      node.gradient = std::move(gradient);
    }
  }
}

void convert(Terminal& terminal) {
  if (terminal.spec.dtype != float32) return;
  terminal.spec.dtype = float64;
  terminal.type_name = name_of(ElementType::float64);
}

// Files leave out a type that is at its default of float32, and some ops have no attribute for theirs.
Kernel with_float64_results(Kernel kernel) {
  if (!kernel) return nullptr;
  return [kernel = std::move(kernel)](Inputs in) {
    Results results = kernel(in);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (is_short(results[i].tensor)) results[i].tensor = widened(results[i].tensor);
    }
    return results;
  };
}

class InFloat64 final : public Dialect {
 public:
  explicit InFloat64(std::shared_ptr<const Dialect> format) : format_(std::move(format)) {}

  std::optional<Behaviour> behaviour(const Node& node) const override { return format_->behaviour(node); }
  Kernel bind(const Node& node) const override { return with_float64_results(format_->bind(node)); }
  Kernel fuse(const Node& producer, const Node& consumer) const override {
    return with_float64_results(format_->fuse(producer, consumer));
  }

 private:
  std::shared_ptr<const Dialect> format_;
};

}  // namespace

void convert_to_float64(Contents& contents) {
  convert_graphs(*contents.graph);
  contents.dialect = std::make_shared<InFloat64>(std::move(contents.dialect));
  for (Variable& variable : contents.variables) {
    if (variable.dtype() != float32) continue;
    variable = Variable(cast(variable.value(), float64), {variable.trainable(), variable.name()});
  }
  for (auto& [key, signature] : contents.signatures) {
    for (Terminal& input : signature.inputs) convert(input);
    for (Terminal& output : signature.outputs) convert(output);
  }
  contents.find_tensor = [find = std::move(contents.find_tensor)](std::string_view name) {
    std::optional<Terminal> terminal = find(name);
    if (terminal) convert(*terminal);
    return terminal;
  };
  contents.description += ", computed in float64";
}

void convert_to_float64(Node& node) { convert_attributes(node); }

DType default_floating(const Node& node) { return node.has(converted_mark) ? float64 : float32; }

ElementType type_in_file(const Node& node, std::string_view attribute, std::optional<ElementType> fallback) {
  const std::string original = original_of(attribute);
  return node.element_type(node.has(original) ? original : attribute, fallback);
}

}  // namespace tapegrad::importer

#include "import/tensorflow/custom_gradients.hpp"

#include <algorithm>
#include <cctype>

namespace tapegrad::importer::tensorflow {
namespace {

// A function's parameter has the name of the placeholder that it was, in lower case and without punctuation.
std::string as_parameter(std::string_view tensor_name) {
  std::string name(tensor_name.substr(0, tensor_name.rfind(':')));
  for (char& letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    letter = std::isalnum(code) ? static_cast<char>(std::tolower(code)) : '_';
  }
  return name;
}

std::optional<SavedGradient::Capture> resolve(const ObjectGraph::Capture& capture, const Library& library,
                                              const Graph& outermost, VariableLoader& variables) {
  if (capture.node) {
    variables.load_reachable({*capture.node});
    const Value& constant = outermost.nodes[*capture.node].constant;
    const auto* handle = dynamic_cast<const Handle*>(constant.object.get());
    if (handle ? handle->index >= variables.count() : !constant.tensor.defined()) return std::nullopt;
    return SavedGradient::Capture{.constant = constant};
  }
  const NamedGraph* owner = library.parsed_function(capture.function);
  if (!owner) return std::nullopt;
  std::optional<Edge> edge = find_edge(owner->nodes, capture.tensor);
  if (!edge) edge = find_edge(owner->nodes, as_parameter(capture.tensor));
  if (!edge) return std::nullopt;
  return SavedGradient::Capture{owner->graph.get(), *edge};
}

// Whether `holder` passes on `tanh(x)`, `x * sigmoid(x)` or `x * sigmoid(beta * x)`, and then `x`.
bool holds_activation(const Graph& graph, const Node& holder) {
  if (holder.op != "IdentityN" || holder.inputs.size() < 2) return false;
  const Edge x = holder.inputs[1];
  const auto is_product_with_x = [&](const Node& node) {
    return node.op == "Mul" && node.inputs.size() == 2 && std::ranges::count(node.inputs, x) == 1;
  };
  const Node& result = graph.nodes[holder.inputs[0].node];
  if (!is_product_with_x(result)) return result.op == "Tanh" && result.inputs == std::vector{x};
  const Node& gate = graph.nodes[result.inputs[1].node];
  return gate.op == "Sigmoid" && gate.inputs.size() == 1 &&
         (gate.inputs[0] == x || is_product_with_x(graph.nodes[gate.inputs[0].node]));
}

// TensorFlow's own rules for those activations are their derivatives, so nothing is lost with them.
void mark_lost(const Library::GradientRequest& request) {
  Node& holder = request.graph->nodes[request.node];
  if (holds_activation(*request.graph, holder)) return;
  holder.gradient = std::make_shared<SavedGradient>(SavedGradient{std::make_shared<Graph>(), {}, {}});
}

}  // namespace

void mark_lost_gradients(Library& library) { std::ranges::for_each(library.gradient_requests(), mark_lost); }

void attach_custom_gradients(const Message& graph_def, Library& library, const Graph& outermost,
                             const ObjectGraph& objects, VariableLoader& variables) {
  enum : std::uint8_t { library_field = 2, registered_gradients = 3, function_field = 1, key_field = 2 };
  std::unordered_map<std::string_view, std::string_view> rules;
  for (const std::string_view entry : graph_def.message(library_field).all_bytes(registered_gradients)) {
    rules[Message(entry).bytes(key_field)] = Message(entry).bytes(function_field);
  }

  for (auto& requests = library.gradient_requests(); !requests.empty();) {
    const Library::GradientRequest request = std::move(requests.back());
    requests.pop_back();
    const auto rule = rules.find(request.key);
    if (rule == rules.end()) {
      mark_lost(request);
      continue;
    }
    SavedGradient gradient{library.function(rule->second).graph, {}, objects.places_of_results(rule->second)};
    for (const ObjectGraph::Capture& capture : objects.captures_of(rule->second)) {
      // A rule that is short of captures says so when it is run.
      if (auto found = resolve(capture, library, outermost, variables)) gradient.captures.push_back(*std::move(found));
    }
    request.graph->nodes[request.node].gradient = std::make_shared<SavedGradient>(std::move(gradient));
  }
}

}  // namespace tapegrad::importer::tensorflow

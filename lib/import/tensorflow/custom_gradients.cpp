#include "import/tensorflow/custom_gradients.hpp"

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

}  // namespace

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
      request.graph->nodes[request.node].gradient =
          std::make_shared<SavedGradient>(SavedGradient{std::make_shared<Graph>(), {}, {}});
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

#include "import/onnx/model_file.hpp"

#include <unordered_set>

#include "core/fail.hpp"
#include "import/onnx/classes.hpp"
#include "import/onnx/translation.hpp"
#include "import/rethrow.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer::onnx {
namespace {

namespace fs = std::filesystem;
using detail::message;

Terminal terminal_of(const Declaration& declared, const Translation::Named& value) {
  const std::string name(declared.name);
  // A classifier's labels and its maps of probabilities have tensors that stand for them.
  if (value.names_classes || (declared.holds_maps && value.inferred))
    return {{name, name, value.inferred, declared.shape}, {}, value.edge};
  Terminal terminal{{name, name, real_dtype_for(element_type_of(declared.element)), declared.shape}, {}, value.edge};
  terminal.type_name = declared.element != 0 ? type_name_of(declared.element) : std::string(declared.container);
  return terminal;
}

// Only an input's shape is held to. Those of inner values are often left over from an export at one batch size.
auto tensor_finder(const ModelProto& model, const Translation& translation) {
  auto terminals = std::make_shared<std::map<std::string, Terminal, std::less<>>>();
  for (const auto& [name, value] : translation.values) {
    terminals->emplace(name, terminal_of({name}, value)).first->second.spec.dtype = value.dtype;
  }
  for (const auto* declarations : {&model.values, &model.graph.outputs, &model.graph.inputs}) {
    for (const Declaration& declared : *declarations) {
      const auto found = terminals->find(declared.name);
      if (found == terminals->end()) continue;
      found->second = terminal_of(declared, translation.values.at(declared.name));
      if (declarations != &model.graph.inputs) found->second.spec.shape.reset();
    }
  }
  return [terminals](std::string_view name) {
    const auto found = terminals->find(name);
    return found == terminals->end() ? std::nullopt : std::optional(found->second);
  };
}

Signature signature_of(const GraphProto& graph, const Translation& translation) {
  std::unordered_set<std::string_view> initialized;
  for (const Initializer& initializer : graph.initializers) initialized.insert(initializer.name);
  Signature signature;
  for (const Declaration& input : graph.inputs) {
    if (!initialized.contains(input.name))
      signature.inputs.push_back(terminal_of(input, translation.values.at(input.name)));
  }
  for (const Declaration& output : graph.outputs) {
    const Translation::Named& value = translation.values.at(output.name);
    Terminal& terminal = signature.outputs.emplace_back(terminal_of(output, value));
    if (terminal.type_name.empty()) terminal.spec.dtype = value.inferred;
  }
  return signature;
}

std::string description_of(const ModelProto& model) {
  std::string text = "ONNX model";
  if (const auto opset = model.opsets.find(""); opset != model.opsets.end())
    text += message(" in opset ", opset->second);
  if (!model.producer.empty())
    text += message(", from ", model.producer, model.producer_version.empty() ? "" : " ", model.producer_version);
  const std::vector<std::string> classes = classes_of(model);
  return classes.empty() ? text : message(text, ", with the classes ", quoted_list(classes));
}

}  // namespace

Contents read_onnx(const fs::path& path, const LoadModelOptions& options) {
  Contents contents;
  contents.path = path.string();
  if (options.tags && !options.tags->empty())
    detail::fail<ValueError>(contents.path, "an ONNX model has no tags. Leave them out.");
  contents.dialect = make_dialect(options.handlers);
  std::error_code ignored;
  const fs::path original = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path, ignored) : path;
  const std::string bytes = File(original.parent_path(), original.filename()).contents(limits::graph_bytes);
  try {
    const ModelProto model = parse_model(bytes);
    TensorReader tensors(path);
    Translation translation = translate(model, tensors, options.handlers);
    contents.description = description_of(model);
    contents.graph = translation.graph;
    contents.signatures["main"] = signature_of(model.graph, translation);
    contents.find_tensor = tensor_finder(model, translation);
    contents.variables = std::move(translation.variables);
    contents.listed_variables = contents.variables.size();
    return contents;
  } catch (const protozero::end_of_buffer_exception&) {
    detail::fail<FileError>(contents.path,
                            "it is truncated or damaged: a field runs past the end of its message. Get a fresh copy.");
  } catch (const protozero::exception&) {
    detail::fail<FileError>(contents.path, "it is damaged, or is not an ONNX model.");
  } catch (...) {
    rethrow_at(contents.path);
  }
}

}  // namespace tapegrad::importer::onnx

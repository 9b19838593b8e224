// The exporter of torch.export lists the module's parameters and buffers in the graph's metadata, and its optimizer
// notes what each folded constant came from. TorchScript's keeps only the names, but writes no literal as an
// initializer.
#include "import/onnx/origins.hpp"

#include <algorithm>
#include <unordered_set>

namespace tapegrad::importer::onnx {
namespace {

using Origins = std::unordered_map<std::string_view, Origin>;

// Takes off `text` all that leads up to the next name between single quotes, and that name, which it returns.
std::string_view take_quoted(std::string_view& text) {
  const auto take_through_quote = [&] {
    const std::string_view before = text.substr(0, text.find('\''));
    text.remove_prefix(std::min(before.size() + 1, text.size()));
    return before;
  };
  take_through_quote();
  return take_through_quote();
}

// An entry is `p_l_weight: PARAMETER target='l.weight'`, or in older versions
// `InputSpec(kind=<InputKind.PARAMETER: 2>, arg=TensorArgument(name='p_l_weight'), target='l.weight')`.
Origins state_in(std::string_view signature) {
  Origins state;
  for (std::size_t end = 0; (end = signature.find(" target='")) != std::string_view::npos;) {
    const bool is_parameter = signature.substr(0, end).find("PARAMETER") != std::string_view::npos;
    signature.remove_prefix(end);
    state.emplace(take_quoted(signature), is_parameter ? Origin::parameter : Origin::fixed);
  }
  return state;
}

bool is_running_statistic(std::string_view name) {
  return name.ends_with("running_mean") || name.ends_with("running_var");
}

// Such as "val_12".
bool is_generated(std::string_view name) {
  return name.starts_with("val_") && name.find_first_not_of("0123456789", 4) == std::string_view::npos;
}

}  // namespace

Origins origins_of(const ModelProto& model) {
  if (model.producer != "pytorch") return {};
  const GraphProto& graph = model.graph;
  const Origins state = state_in(note_in(graph.notes, "pkg.torch.export.ExportedProgram.graph_signature"));
  Origins origins = state;

  // The parameters that no initializer is known to stand for.
  std::unordered_set<std::string_view> lost;
  for (const auto& [name, origin] : state) {
    if (origin == Origin::parameter) lost.insert(name);
  }
  for (const Initializer& initializer : graph.initializers) lost.erase(initializer.name);

  bool notes_folds = false;
  for (const auto* declarations : {&model.values, &graph.inputs, &graph.outputs}) {
    for (const Declaration& value : *declarations) {
      const std::string_view kind = note_in(value.notes, "pkg.torch.export.graph_signature.InputSpec.kind");
      if (!kind.empty()) origins[value.name] = kind == "PARAMETER" ? Origin::parameter : Origin::fixed;
      for (auto sources = note_in(value.notes, "pkg.onnxscript.optimizer.folded_from"); !sources.empty();) {
        notes_folds = true;
        Origin& origin = origins.try_emplace(value.name, Origin::fixed).first->second;
        const auto source = state.find(take_quoted(sources));
        if (source == state.end() || source->second != Origin::parameter) continue;
        origin = Origin::parameter;
        lost.erase(source->first);
      }
    }
  }

  // What has no note is a literal, or else what the optimizer made of a lost parameter, as when it fuses a batch norm
  // into a convolution. Only folding makes a scalar of one, and names it after its op.
  const bool loses_none = !state.empty() && lost.empty();
  for (const Initializer& initializer : graph.initializers) {
    const std::string_view name = initializer.name;
    const bool is_literal = loses_none || (is_scalar(initializer) && (notes_folds || is_generated(name)));
    if (is_literal || is_running_statistic(name)) origins.try_emplace(name, Origin::fixed);
  }

  // TorchScript's exporter stores equal tensors once, so a parameter may be a copy of a statistic.
  for (const NodeProto& node : graph.nodes) {
    if (node.op != "Identity" || node.inputs.empty() || !state.empty()) continue;
    if (!std::ranges::all_of(node.outputs, is_running_statistic)) origins.erase(node.inputs[0]);
  }
  return origins;
}

}  // namespace tapegrad::importer::onnx

#include <algorithm>
#include <ostream>

#include "core/fail.hpp"
#include "import/model_state.hpp"
#include "import/wording.hpp"

namespace tapegrad {
namespace {

using detail::message;
using importer::Terminal;

/// "12,000 parameters".
std::string counted_with_commas(std::size_t count, std::string_view noun) {
  std::string text = detail::counted(count, noun);
  for (std::size_t end = text.find(' '); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string type_of(const Terminal& terminal) {
  const std::string name(terminal.spec.dtype ? to_string(*terminal.spec.dtype) : terminal.type_name);
  return name + importer::shape_text(terminal.spec.shape);
}

std::string padded(std::string text, std::size_t width) {
  text.resize(width + 2, ' ');
  return text;
}

std::string table_of(const importer::Signature& signature) {
  std::size_t name_width = 0;
  std::size_t type_width = 0;
  for (const auto* side : {&signature.inputs, &signature.outputs}) {
    for (const Terminal& terminal : *side) {
      name_width = std::max(name_width, terminal.spec.name.size());
      type_width = std::max(type_width, type_of(terminal).size());
    }
  }
  std::string table;
  for (const auto* side : {&signature.inputs, &signature.outputs}) {
    for (const Terminal& terminal : *side) {
      const bool has_two_names = terminal.spec.tensor_name != terminal.spec.name;
      table += message(
          side == &signature.inputs ? "\n  input   " : "\n  output  ", padded(terminal.spec.name, name_width),
          has_two_names ? padded(type_of(terminal), type_width) + terminal.spec.tensor_name : type_of(terminal));
    }
  }
  return table;
}

std::size_t elements_of(const std::vector<Variable>& variables) {
  std::size_t count = 0;
  for (const Variable& variable : variables) count += static_cast<std::size_t>(variable.size());
  return count;
}

}  // namespace

std::string to_string(const Model& model) {
  const importer::Contents& contents = model.state_->entry->contents();
  std::string text = message(contents.path, ": ", contents.description);
  for (const auto& [key, signature] : contents.signatures) {
    const bool marked = contents.signatures.size() > 1 && key == model.state_->entry->key();
    text += message("\nsignature \"", key, "\"", marked ? " (chosen)" : "", table_of(signature));
  }
  if (contents.signatures.empty()) text += "\nno signature";
  const std::vector<Variable> variables = model.variables();
  return message(text, "\n", counted_with_commas(elements_of(variables), "parameter"), " in ",
                 counted_with_commas(variables.size(), "variable"), ", of which ",
                 counted_with_commas(elements_of(model.trainable_variables()), "parameter"), " can be trained");
}

std::ostream& operator<<(std::ostream& stream, const Model& model) { return stream << to_string(model); }

}  // namespace tapegrad

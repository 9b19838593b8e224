// A tape as a listing, and as a graph for Graphviz.
#include <ostream>
#include <unordered_map>
#include <vector>

#include "autodiff/reverse/tape.hpp"
#include "core/fail.hpp"
#include "io/escape.hpp"

namespace tapegrad {
namespace detail {
namespace {

// An input or an output. Values that the tape follows are named "%0", "%1" and so on; constants have no name.
struct Value {
  std::string name;
  std::string type;  // empty for a constant of which the tape knows nothing
  bool kept = false;

  std::string spelled() const {
    if (!name.empty()) return name;
    return type.empty() ? "constant" : "constant " + type;
  }
};

// An op, or a value that enters the tape from outside.
struct Entry {
  std::string title;
  std::vector<Value> inputs;
  std::vector<Value> outputs;

  bool is_op() const { return !inputs.empty(); }
};

// What a tape holds, in the order in which it came.
class Listing {
 public:
  Listing(std::string_view op, const Tape& tape) {
    tape.check_thread(op);
    if (tape.spent()) return;
    const std::span nodes = tape.recording().nodes();
    auto watch = tape.watches().begin();
    for (std::size_t position = 0; position <= nodes.size(); ++position) {
      for (; watch != tape.watches().end() && watch->entry->position <= position; ++watch) {
        add_leaf(*watch->entry, title_of(watch->variable));
      }
      if (position < nodes.size()) add_node(*nodes[position]);
    }
    heading_ =
        entries_.empty() ? "an empty tape" : message("a tape of ", nodes.size(), nodes.size() == 1 ? " op" : " ops");
  }

  const std::string& heading() const { return heading_; }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  static std::string title_of(const std::optional<Variable>& variable) {
    if (!variable) return "watched tensor";
    return variable->name().empty() ? "variable" : message("variable \"", escaped(variable->name()), "\"");
  }

  static std::string type_of(const ValueInfo& info) { return message(info.dtype, *info.shape); }

  Value define(const ValueInfo& info, bool kept) {
    const std::size_t number = numbers_.size();
    numbers_.emplace(&info, number);
    return {message("%", number), type_of(info), kept};
  }

  void add_leaf(const ValueInfo& info, std::string title) {
    entries_.push_back({std::move(title), {}, {define(info, false)}});
  }

  Value use(const Port& port) {
    const bool kept = port.kept.defined();
    if (!port.info) return {{}, kept ? message(port.kept) : "", kept};
    if (!entry_of(port)->tracked) return {{}, type_of(*port.info), kept};
    // A persistent tape follows the gradients that it gave, and nothing else enters it unwatched.
    if (!numbers_.contains(port.info)) add_leaf(*port.info, "gradient from this tape");
    return {message("%", numbers_.at(port.info)), type_of(*port.info), kept};
  }

  void add_node(Node& node) {
    Entry entry{node.op ? escaped(node.op->name) : "released", {}, {}};
    for (const Port& port : node.inputs()) entry.inputs.push_back(use(port));
    for (const Port& port : node.outputs()) entry.outputs.push_back(define(*port.info, port.kept.defined()));
    entries_.push_back(std::move(entry));
  }

  std::string heading_ = "a spent tape";
  std::vector<Entry> entries_;
  std::unordered_map<const ValueInfo*, std::size_t> numbers_;
};

std::string marked(const Value& value) { return value.kept ? value.spelled() + "*" : value.spelled(); }
std::string declared(const Value& value) { return marked(value) + ": " + value.type; }

std::string listed(const std::vector<Value>& values, std::string (*spell)(const Value&)) {
  std::string text;
  for (const Value& value : values) text += (text.empty() ? "" : ", ") + spell(value);
  return text;
}

// Graphviz gives a meaning to backslashes and to HTML's entities.
std::string label(std::string_view lines) {
  std::string text = "label=\"";
  for (const char letter : lines) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter == '\n' ? "\\n" : letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return text + '"';
}

}  // namespace
}  // namespace detail

std::string to_string(const GradientTape& tape) {
  const detail::Listing listing("to_string", detail::TapeAccess::tape(tape));
  std::string text = listing.heading();
  for (const detail::Entry& entry : listing.entries()) {
    text += detail::message("\n  ", listed(entry.outputs, detail::declared), " = ", entry.title);
    if (entry.is_op()) text += detail::message("(", listed(entry.inputs, detail::marked), ")");
  }
  return text;
}

std::ostream& operator<<(std::ostream& stream, const GradientTape& tape) { return stream << to_string(tape); }

std::string to_graphviz(const GradientTape& tape) {
  using detail::label;
  using detail::message;
  const detail::Listing listing("to_graphviz", detail::TapeAccess::tape(tape));
  std::string text = message("digraph tape {\n  ", label(listing.heading()), ";\n  node [shape=box];\n");
  std::unordered_map<std::string_view, const detail::Entry*> makers;
  const auto id = [&](const detail::Entry& entry) { return message("n", &entry - listing.entries().data()); };

  for (const detail::Entry& entry : listing.entries()) {
    std::string lines = entry.title;
    for (const detail::Value& output : entry.outputs) {
      lines += "\n" + declared(output);
      makers.emplace(output.name, &entry);
    }
    text += message("  ", id(entry), " [", label(lines), entry.is_op() ? "" : ", shape=ellipse", "];\n");

    for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
      const detail::Value& input = entry.inputs[i];
      const detail::Entry* maker = input.name.empty() ? nullptr : makers.at(input.name);
      const std::string from = maker ? id(*maker) : message(id(entry), "_", i);
      if (!maker) text += message("  ", from, " [", label(input.spelled()), ", shape=plaintext];\n");

      std::string caption = entry.inputs.size() > 1 ? message(" ", i) : "";
      if (maker && maker->outputs.size() > 1) caption += " " + input.name;
      if (input.kept) caption += " *";
      text += message("  ", from, " -> ", id(entry), caption.empty() ? "" : " [" + label(caption) + "]", ";\n");
    }
  }
  return text + "}\n";
}

}  // namespace tapegrad

// CasADi sees each input and output as a column of doubles, and stores a matrix by columns. It finds the derivatives of
// a function `f` by name:
//
//     jac_f    takes the inputs and the outputs of f, and gives a block for each of its outputs and inputs
//     adj1_f   takes those and a cotangent for each output, and gives one for each input
//
// A null argument stands for zeros, and a null result is not wanted.
#include "export/c/casadi.hpp"

#include <algorithm>

#include "export/c/body.hpp"
#include "export/c/spelling.hpp"

namespace tapegrad::exporter::c {
namespace {

using detail::message;

// An input or an output of the value.
struct Column {
  std::string name, member;
  DType dtype;
  std::int64_t size;
  std::int64_t start;  // in the vector that joins the floating ones
};

// An argument or a result of one of CasADi's functions.
struct Matrix {
  std::string name;
  std::int64_t rows, columns = 1;
  bool is_dense = true;  // or else it has no entries
};

using Matrices = std::vector<Matrix>;

Matrices operator+(Matrices first, const Matrices& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Function {
  // The outputs, as the further arguments of a derivative, which has no use for them.
  Matrices unused_outputs() const {
    Matrices unused;
    for (const Matrix& each : outputs) unused.push_back({"out_" + each.name, each.rows, each.columns, false});
    return unused;
  }

  std::string name;
  Matrices inputs, outputs;
  std::string body = {};
};

std::string loop(std::string_view counter, std::int64_t count) {
  return message("for (long ", counter, " = 0; ", counter, " < ", count, "; ++", counter, ") ");
}

class Casadi {
 public:
  Casadi(const Functions& functions, const Names& names, const std::string& name) : functions_(functions), name_(name) {
    const Program& value = functions.value;
    for (std::size_t i = 0; i < value.input_count; ++i) add(inputs_, x_size_, names.inputs[i], "input", value.nodes[i]);
    for (std::size_t i = 0; i < value.outputs.size(); ++i)
      add(outputs_, y_size_, names.outputs[i], "output", value.nodes[value.outputs[i]]);
  }

  std::string run() && {
    std::string text = "/* The rest is for CasADi's external functions. */\n" + memory_type();
    const Function value = of_value();
    text += defined(value);
    if (functions_.gradient) text += defined(adjoint(value));
    if (functions_.jacobian) text += defined(jacobian(value));
    if (functions_.hessian)
      text += defined(jacobian_of_adjoint(adjoint(value))) + defined(jacobian_of_jacobian(jacobian(value)));
    return text;
  }

 private:
  static void add(std::vector<Column>& columns, std::int64_t& total, const std::string& name, const char* side,
                  const Node& node) {
    columns.push_back({name, message(side, columns.size()), node.dtype, detail::size_of(shape_of(node)), total});
    if (is_floating(node.dtype)) total += columns.back().size;
  }

  // Everything that a call needs lies in CasADi's work vector.
  std::string memory_type() const {
    std::string members;
    const auto declare = [&](DType dtype, const std::string& member, std::int64_t size) {
      members += message("  ", type_of(dtype), " ", member, "[", std::max<std::int64_t>(size, 1), "];\n");
    };
    for (const auto* columns : {&inputs_, &outputs_}) {
      for (const Column& column : *columns) declare(column.dtype, column.member, column.size);
    }
    const auto declare_result = [&](const std::string& member, const std::optional<Program>& program) {
      if (!program) return;
      const Node& result = program->nodes[program->outputs[0]];
      declare(result.dtype, member, detail::size_of(shape_of(result)));
    };
    if (functions_.gradient) declare(functions_.gradient->nodes[inputs_.size()].dtype, "weights", y_size_);
    declare_result("gradient", functions_.gradient);
    declare_result("jacobian", functions_.jacobian);
    declare_result("hessian", functions_.hessian);
    return message("typedef struct {\n  ", name_, "_workspace work;\n", members, "} ", name_, "_memory;\n\n");
  }

  static std::string load(std::size_t argument, const std::string& place, const Column& column) {
    const std::string given = message("arg[", argument, "]"), each = "  " + loop("i", column.size);
    std::string text;
    if (is_integer(column.dtype)) {
      const char* const range = column.dtype == uint8   ? " - 127.5) < 128"
                                : column.dtype == int32 ? " + 0.5) < 0x1p31"
                                                        : ") < 0x1p63";
      text = message(each, "if (", given, " && !(fabs(", given, "[i]", range, ")) return 1;\n");
    }
    const std::string number = column.dtype == boolean ? given + "[i] != 0" : given + "[i]";
    return text + message(each, "at->", place, " = ", given, " ? ", number, " : 0;\n");
  }

  std::string load_inputs() const {
    std::string text;
    for (std::size_t i = 0; i < inputs_.size(); ++i) text += load(i, inputs_[i].member + "[i]", inputs_[i]);
    return text;
  }

  std::string load_weights() const {
    std::string text;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (!is_floating(outputs_[i].dtype)) continue;
      text += load(inputs_.size() + outputs_.size() + i, message("weights[", outputs_[i].start, " + i]"), outputs_[i]);
    }
    return text;
  }

  std::string call(const std::string& kind, std::vector<std::string> rest) const {
    std::vector<std::string> members;
    members.reserve(inputs_.size() + rest.size());
    for (const Column& input : inputs_) members.push_back(input.member);
    members.insert(members.end(), rest.begin(), rest.end());
    return message("  if (", name_, "_", kind, "(at->", joined(members, ", at->"), ", &at->work)) return 1;\n");
  }

  // Adds a result, whose element in row i and column j is `element` unless that is empty.
  static void give(Function& function, Matrix matrix, const std::string& element) {
    const std::string result = message("res[", function.outputs.size(), "]");
    matrix.is_dense = !element.empty();
    if (matrix.is_dense) {
      function.body += message("  if (", result, ") ", loop("j", matrix.columns), loop("i", matrix.rows), result,
                               "[i + ", matrix.rows, " * j] = ", element, ";\n");
    }
    function.outputs.push_back(std::move(matrix));
  }

  // An element of the block of a row-major `matrix` for two columns, or nothing unless both are floating.
  std::string entry(const std::string& matrix, const Column& of, const std::string& row, const Column& by,
                    const std::string& column) const {
    if (!is_floating(of.dtype) || !is_floating(by.dtype)) return {};
    return message("at->", matrix, "[(", of.start, " + ", row, ") * ", x_size_, " + ", by.start, " + ", column, "]");
  }

  static Matrix block(const Matrix& of, const Matrix& by) {
    return {message("jac_", of.name, "_", by.name), of.rows * of.columns, by.rows * by.columns};
  }

  Function of_value() const {
    Function value{name_, {}, {}};
    std::vector<std::string> results;
    results.reserve(outputs_.size());
    for (const Column& input : inputs_) value.inputs.push_back({input.name, input.size});
    for (const Column& output : outputs_) results.push_back(output.member);
    value.body = load_inputs() + call("value", results);
    for (const Column& output : outputs_)
      give(value, {output.name, output.size}, message("at->", output.member, "[i]"));
    return value;
  }

  Function adjoint(const Function& value) const {
    Function result{"adj1_" + name_, value.inputs + value.unused_outputs(), {}};
    for (const Column& output : outputs_) result.inputs.push_back({"adj_" + output.name, output.size});
    result.body = load_inputs() + load_weights() + call("gradient", {"weights", "gradient"});
    for (const Column& input : inputs_) {
      give(result, {"adj_" + input.name, input.size},
           is_floating(input.dtype) ? message("at->gradient[", input.start, " + i]") : "");
    }
    return result;
  }

  static Function jacobian_for(const Function& function) {
    return {"jac_" + function.name, function.inputs + function.unused_outputs(), {}};
  }

  Function jacobian(const Function& value) const {
    Function result = jacobian_for(value);
    result.body = load_inputs() + call("jacobian", {"jacobian"});
    for (std::size_t of = 0; of < outputs_.size(); ++of) {
      for (std::size_t by = 0; by < inputs_.size(); ++by) {
        give(result, block(value.outputs[of], value.inputs[by]),
             entry("jacobian", outputs_[of], "i", inputs_[by], "j"));
      }
    }
    return result;
  }

  // By the inputs it is the Hessian, and by the cotangents the transposed Jacobian.
  Function jacobian_of_adjoint(const Function& reverse) const {
    Function result = jacobian_for(reverse);
    result.body =
        load_inputs() + load_weights() + call("hessian", {"weights", "hessian"}) + call("jacobian", {"jacobian"});
    const std::size_t first_cotangent = inputs_.size() + outputs_.size();
    for (std::size_t of = 0; of < inputs_.size(); ++of) {
      for (std::size_t by = 0; by < reverse.inputs.size(); ++by) {
        const std::string element = by < inputs_.size() ? entry("hessian", inputs_[of], "i", inputs_[by], "j")
                                    : by >= first_cotangent
                                        ? entry("jacobian", outputs_[by - first_cotangent], "j", inputs_[of], "i")
                                        : "";
        give(result, block(reverse.outputs[of], reverse.inputs[by]), element);
      }
    }
    return result;
  }

  // The Hessian of each element k of each output fills one row in every `size` of that output's blocks.
  Function jacobian_of_jacobian(const Function& first) const {
    Function result = jacobian_for(first);
    result.body = load_inputs();
    for (std::size_t output = 0; output < outputs_.size(); ++output) {
      const Column& y = outputs_[output];
      std::string rows;
      for (std::size_t of = 0; of < inputs_.size(); ++of) {
        for (std::size_t by = 0; by < first.inputs.size(); ++by) {
          Matrix matrix = block(first.outputs[output * inputs_.size() + of], first.inputs[by]);
          const std::string element =
              by < inputs_.size() && is_floating(y.dtype) ? entry("hessian", inputs_[of], "i", inputs_[by], "j") : "";
          const std::string place = message("res[", result.outputs.size(), "]");
          matrix.is_dense = !element.empty();
          if (matrix.is_dense) {
            rows += message("    if (", place, ") ", loop("j", matrix.columns), loop("i", inputs_[of].size), place,
                            "[k + ", y.size, " * i + ", matrix.rows, " * j] = ", element, ";\n");
          }
          result.outputs.push_back(std::move(matrix));
        }
      }
      if (rows.empty()) continue;
      result.body += message("  ", loop("k", y.size), "{\n    ", loop("i", y_size_), "at->weights[i] = i == ", y.start,
                             " + k;\n  ", call("hessian", {"weights", "hessian"}), rows, "  }\n");
    }
    return result;
  }

  // A dense pattern may be given in short, by a 1 where the starts of the columns would begin with 0.
  static std::string described(const std::string& function, const std::string& side, const Matrices& matrices) {
    std::string patterns, pattern_cases, name_cases;
    for (std::size_t i = 0; const Matrix& matrix : matrices) {
      const bool is_short = matrix.is_dense && matrix.rows * matrix.columns > 0;
      patterns += message("  static const long long pattern", i, "[", is_short ? 3 : matrix.columns + 3, "] = {",
                          matrix.rows, ", ", matrix.columns, is_short ? ", 1" : "", "};\n");
      pattern_cases += message("  if (i == ", i, ") return pattern", i, ";\n");
      name_cases += message("  if (i == ", i++, ") return ", string_literal(matrix.name), ";\n");
    }
    constexpr std::string_view none = "  (void)i;\n  return 0;\n}\n\n";
    return message("long long ", function, "_n_", side, "(void) { return ", matrices.size(), "; }\n\n", "const char* ",
                   function, "_name_", side, "(long long i) {\n", name_cases, none, "const long long* ", function,
                   "_sparsity_", side, "(long long i) {\n", patterns, pattern_cases, none);
  }

  std::string defined(const Function& function) const {
    const std::string memory = name_ + "_memory";
    return message(
        "int ", function.name, "(const double** arg, double** res, long long* iw, double* w, int mem) {\n", "  ",
        memory, "* const at = (", memory, "*)(void*)w;\n  (void)arg, (void)res, (void)iw, (void)mem;\n", function.body,
        "  return 0;\n}\n\n", "int ", function.name,
        "_work(long long* sz_arg, long long* sz_res, long long* sz_iw, long long* sz_w) {\n",
        "  if (sz_arg) *sz_arg = ", function.inputs.size(), ";\n  if (sz_res) *sz_res = ", function.outputs.size(),
        ";\n", "  if (sz_iw) *sz_iw = 0;\n  if (sz_w) *sz_w = sizeof(", memory,
        ") / sizeof(double) + 1;\n  return 0;\n}\n\n", described(function.name, "in", function.inputs),
        described(function.name, "out", function.outputs));
  }

  const Functions& functions_;
  const std::string& name_;
  std::vector<Column> inputs_, outputs_;
  std::int64_t x_size_ = 0, y_size_ = 0;
};

}  // namespace

std::string casadi_functions(const Functions& functions, const Names& names, const std::string& name) {
  return Casadi(functions, names, name).run();
}

}  // namespace tapegrad::exporter::c

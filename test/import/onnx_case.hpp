// An ONNX model with inputs and the outputs to expect, and the two kinds of file that hold such cases.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <tapegrad/import/model.hpp>

#include "import/files/protobuf.hpp"

namespace tapegrad::testing {

inline std::string file_bytes(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

/// The parts, between commas, of an environment variable.
inline std::vector<std::string> listed_in(const char* variable) {
  const char* const setting = std::getenv(variable);
  std::istringstream list(setting != nullptr ? setting : "");
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

/// The name of a `TensorProto.DataType`, without the variant of a small floating type.
inline std::string onnx_type_name(std::int64_t code) {
  constexpr std::array names{
      "undefined", "float32", "uint8",  "int8",   "uint16",    "int16",      "int32",    "int64",  "string", "boolean",
      "float16",   "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8", "float8", "float8",
      "float8",    "uint4",   "int4",   "float4", "float8",    "uint2",      "int2",     "float6", "float6"};
  return code >= 0 && code < std::ssize(names) ? names[static_cast<std::size_t>(code)] : names[0];
}

/// What a `ModelProto` holds, read apart from the library's parser.
class OnnxOutline {
 public:
  struct Use {
    std::string op;
    std::size_t position;
    std::string value;
  };

  explicit OnnxOutline(std::string_view bytes) {
    const Message model(bytes);
    const Message graph = model.message(7);
    std::set<std::string_view> initialized;
    for (const std::string_view tensor : graph.all_bytes(5)) initialized.insert(Message(tensor).bytes(8));
    for (const std::string_view input : graph.all_bytes(11)) {
      if (!initialized.contains(Message(input).bytes(1))) inputs.emplace_back(Message(input).bytes(1));
    }
    for (const std::string_view output : graph.all_bytes(12)) outputs.emplace_back(Message(output).bytes(1));
    for (const std::string_view set : model.all_bytes(8)) opset = std::max(opset, Message(set).integer(2));
    visit_graph(graph);
    for (const std::string_view function : model.all_bytes(25)) visit_nodes(Message(function).all_bytes(7));
  }

  /// In the file's order. Inputs that have an initializer are left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::int64_t opset = 0;
  std::set<std::string> ops;
  /// Those of its inputs, outputs and initializers, with "sequence", "map", "optional" and "sparse".
  std::set<std::string> types;
  /// Every input of every node.
  std::vector<Use> uses;

 private:
  using Message = importer::Message;

  void visit_graph(const Message& graph) {
    visit_nodes(graph.all_bytes(1));
    for (const std::string_view tensor : graph.all_bytes(5)) types.insert(onnx_type_name(Message(tensor).integer(2)));
    for (const std::uint32_t side : {11U, 12U}) {
      for (const std::string_view terminal : graph.all_bytes(side)) {
        const Message type = Message(terminal).message(2);
        if (type.has(1)) types.insert(onnx_type_name(type.message(1).integer(1)));
        if (type.has(4)) types.insert("sequence");
        if (type.has(5)) types.insert("map");
        if (type.has(8)) types.insert("sparse");
        if (type.has(9)) types.insert("optional");
      }
    }
  }

  void visit_nodes(const std::vector<std::string_view>& nodes) {
    for (const std::string_view bytes : nodes) {
      const Message node(bytes);
      const std::string op(node.bytes(4));
      ops.insert(op);
      for (std::size_t position = 0; const std::string_view value : node.all_bytes(1)) {
        uses.push_back({op, position++, std::string(value)});
      }
      for (const std::string_view attribute : node.all_bytes(5)) {
        if (Message(attribute).has(6)) visit_graph(Message(attribute).message(6));
      }
    }
  }
};

struct OnnxCase {
  std::string name;
  /// A `ModelProto`, and a `TensorProto` for each input and output, unless the model gives it another type.
  std::string model;
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  bool has_gradient = true;

  Model load(const LoadModelOptions& options = {}) const {
    struct Scratch {
      std::filesystem::path path;
      ~Scratch() { unlink(path.c_str()); }
    };
    const Scratch file{std::filesystem::temp_directory_path() / ("tapegrad-" + std::to_string(getpid()) + ".onnx")};
    std::ofstream(file.path, std::ios::binary) << model;
    return load_model(file.path, options);
  }
};

/// The first data set of a folder in the layout of ONNX's own tests.
inline OnnxCase read_onnx_case(const std::filesystem::path& folder) {
  const std::string model = file_bytes(folder / "model.onnx");
  const auto read_all = [&](const std::string& stem, std::uint32_t side) {
    const std::vector<std::string_view> terminals = importer::Message(model).message(7).all_bytes(side);
    std::vector<std::string> files;
    while (true) {
      const auto path = folder / "test_data_set_0" / (stem + std::to_string(files.size()) + ".pb");
      if (!std::filesystem::exists(path)) return files;
      const std::int64_t type = importer::Message(terminals.at(files.size())).message(2).message(1).integer(1);
      // NumPy has no bfloat16, so older data calls those bits uint16. A second data_type field overrides the first.
      files.push_back(file_bytes(path) + (onnx_type_name(type) == "bfloat16" ? "\x10\x10" : ""));
    }
  };
  return {folder.filename().string(), model, read_all("input_", 11), read_all("output_", 12)};
}

/// Every example that store_onnx_examples.py has stored, each named FAMILY/EXAMPLE.
inline std::vector<OnnxCase> stored_onnx_examples() {
  std::vector<OnnxCase> examples;
  const auto folder = std::filesystem::path(TAPEGRAD_TEST_FOLDER) / "import" / "onnx_stored";
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    const std::string family = file_bytes(entry.path());
    for (const std::string_view bytes : importer::Message(family).all_bytes(1)) {
      const importer::Message example(bytes);
      const std::vector<std::string_view> inputs = example.all_bytes(3);
      const std::vector<std::string_view> outputs = example.all_bytes(4);
      examples.push_back({entry.path().stem().string() + '/' + std::string(example.bytes(1)),
                          std::string(example.bytes(2)),
                          {inputs.begin(), inputs.end()},
                          {outputs.begin(), outputs.end()},
                          !example.has(5)});
    }
  }
  std::ranges::sort(examples, {}, &OnnxCase::name);
  return examples;
}

}  // namespace tapegrad::testing

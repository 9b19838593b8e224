// ONNX models written field by field, for files that no exporter would write.
#pragma once

#include <string>
#include <vector>

#include "import/written_model.hpp"

namespace tapegrad::testing::onnx {

using Names = std::vector<std::string>;
using Integers = std::vector<std::int64_t>;

/// Numbers of element types.
enum Type : std::uint8_t {
  f32 = 1,
  u8,
  i8,
  u16,
  i16,
  i32,
  i64,
  text,
  flag,
  f16,
  f64,
  u32,
  u64,
  c64,
  bf16 = 16,
  f8,
  i4 = 22
};

inline std::string fields(std::uint32_t number, const auto& values) {
  std::string message;
  for (const auto& value : values) message += field(number, value);
  return message;
}

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A `TensorProto` whose elements are in the fields `data`.
inline std::string stored(const std::string& name, Type type, const Integers& shape, const std::string& data) {
  return fields(1, shape) + field(2, type) + field(8, name) + data;
}

inline std::string floats(const std::string& name, const Integers& shape, const std::vector<float>& values) {
  return stored(name, f32, shape, field(9, bytes_of(values)));
}

inline std::string integers(const std::string& name, const Integers& shape, const Integers& values) {
  return stored(name, i64, shape, fields(7, values));
}

/// A `ValueInfoProto` of any shape.
inline std::string declared(const std::string& name, Type type = f32) { return entry(name, field(1, field(1, type))); }

// The fields of a graph.
inline std::string input(const std::string& name, Type type = f32) { return field(11, declared(name, type)); }
inline std::string output(const std::string& name) { return field(12, field(1, name)); }
inline std::string initializer(const std::string& tensor) { return field(5, tensor); }

/// A `NodeProto`. An op such as "my.Cube" is in the domain before its dot.
inline std::string bare_node(const std::string& op, const Names& inputs, const Names& outputs,
                             const std::string& more = "") {
  const std::size_t dot = op.rfind('.');
  const std::string domain = dot == std::string::npos ? "" : op.substr(0, dot);
  return fields(1, inputs) + fields(2, outputs) + field(4, op.substr(dot + 1)) + field(7, domain) + more;
}

inline std::string step(const std::string& op, const Names& inputs, const Names& outputs,
                        const std::string& more = "") {
  return field(1, bare_node(op, inputs, outputs, more));
}

// The attributes of a node.
inline std::string with(const std::string& name, std::int64_t value) {
  return field(5, field(1, name) + field(3, value) + field(20, 2));
}
inline std::string with_text(const std::string& name, const std::string& value) {
  return field(5, field(1, name) + field(4, value) + field(20, 3));
}
inline std::string with_graph(const std::string& name, const std::string& graph) {
  return field(5, field(1, name) + field(6, graph) + field(20, 5));
}

/// A model's function in the domain "my", from "x" to "y".
inline std::string local_function(const std::string& name, const Names& nodes, const std::string& more = "") {
  return field(25, field(1, name) + field(4, "x") + field(5, "y") + fields(7, nodes) + field(10, "my") + more);
}

inline std::string model_of(const std::string& graph, std::int64_t opset = 18) {
  return field(1, 10) + field(7, graph) + field(8, field(2, opset));
}

/// A temporary folder, with the model in a folder of its own within it.
class Folder {
 public:
  Folder() {
    static int count = 0;
    root_ = std::filesystem::temp_directory_path() /
            ("tapegrad-onnx-file-" + std::to_string(getpid()) + "-" + std::to_string(++count));
    std::filesystem::create_directories(root_ / "model");
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(root_); }

  std::filesystem::path operator/(const std::string& name) const { return root_ / "model" / name; }

  std::filesystem::path write(const std::string& name, const std::string& bytes) const {
    std::filesystem::create_directories((*this / name).parent_path());
    std::ofstream(*this / name, std::ios::binary) << bytes;
    return *this / name;
  }

  Model load(const std::string& bytes, const LoadModelOptions& options = {}) const {
    return load_model(write("model.onnx", bytes), options);
  }

 private:
  std::filesystem::path root_;
};

inline Model load(const std::string& graph, const LoadModelOptions& options = {}) {
  return Folder().load(model_of(graph), options);
}

}  // namespace tapegrad::testing::onnx

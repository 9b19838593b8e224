// An ONNX file as it is written, node by node.
#pragma once

#include <set>
#include <string>
#include <variant>
#include <vector>

#include "export/program.hpp"

namespace tapegrad::exporter::onnx {

using Integers = std::vector<std::int64_t>;
using Values = std::vector<std::string>;

struct Attribute {
  std::string_view name;
  std::variant<std::int64_t, Integers, std::string_view, Tensor> value;
};

/// The number of `dtype` in a TensorProto.
std::int64_t code_of(DType dtype);

class Graph {
 public:
  /// No other value will get one of these names.
  explicit Graph(const Names& names);

  void add_input(const std::string& name, const Node& node);
  void add_output(const std::string& name, const Node& node, const std::string& value);

  /// Each returns the name of the new value, which for a node is its last output.
  std::string add(std::string_view type, const Values& inputs, const std::vector<Attribute>& attributes = {},
                  int output_count = 1);
  std::string constant(const Tensor& value);
  std::string weight(const std::string& name, const Tensor& value);

  /// The bytes of the file.
  std::string model(const std::string& name) &&;

 private:
  std::string unused_name(const std::string& wish);
  void write_node(std::string_view type, const Values& inputs, const Values& outputs,
                  const std::vector<Attribute>& attributes);

  std::string fields_;  // of the GraphProto
  std::set<std::string> taken_;
  std::size_t next_number_ = 0;
};

}  // namespace tapegrad::exporter::onnx

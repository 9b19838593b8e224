// From ONNX's graphs and functions to one neutral graph.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/onnx/dialect.hpp"
#include "import/onnx/protos.hpp"
#include "import/onnx/tensor_proto.hpp"

namespace tapegrad::importer::onnx {

/// The last versions of ONNX's own operator set, and of ai.onnx.ml, whose changes the handlers know. Before raising
/// one, compare each op's schemas in `onnx.defs`: 29 changed the default of HammingWindow, for example.
inline constexpr std::int64_t newest_opset = 29;
inline constexpr std::int64_t newest_classical_opset = 5;

struct Translation {
  struct Named {
    Edge edge;
    /// That of an initializer.
    std::optional<DType> dtype = {};
    /// That of any value, as far as its ops tell.
    std::optional<DType> inferred = {};
    /// Whether it holds places in a list of classes, where the file has their names.
    bool names_classes = false;
  };

  std::shared_ptr<Graph> graph;
  /// Every value of the outermost graph.
  std::unordered_map<std::string_view, Named> values;
  std::vector<Variable> variables;
};

/// Functions are inlined, since their attributes differ from call to call. Floating initializers become variables.
Translation translate(const ModelProto& model, TensorReader& tensors, const UserHandlers& user_handlers);

}  // namespace tapegrad::importer::onnx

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

/// The last version of ONNX's own operator set whose changes the handlers know. Those after 21 only add ops and types,
/// and attributes for those types; 28 changes what Mod and BitShift do.
inline constexpr std::int64_t newest_opset = 27;

struct Translation {
  struct Named {
    Edge edge;
    /// That of an initializer.
    std::optional<DType> dtype = {};
    /// That of any value, as far as its ops tell.
    std::optional<DType> inferred = {};
  };

  std::shared_ptr<Graph> graph;
  /// Every value of the outermost graph.
  std::unordered_map<std::string_view, Named> values;
  std::vector<Variable> variables;
};

/// Functions are inlined, since their attributes differ from call to call. Floating initializers become variables.
Translation translate(const ModelProto& model, TensorReader& tensors, const UserHandlers& user_handlers);

}  // namespace tapegrad::importer::onnx

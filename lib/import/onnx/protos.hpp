// The messages of an ONNX file, taken apart. They refer to the file's bytes, which must outlive them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <tuple>
#include <vector>

#include <tapegrad/import/attributes.hpp>

#include "import/files/protobuf.hpp"

namespace tapegrad::importer::onnx {

using Names = std::vector<std::string_view>;
/// Versions by domain. ONNX's own is "".
using Opsets = std::map<std::string_view, std::int64_t>;

/// Metadata: serialized pairs of a key and a text.
using Notes = std::vector<std::string_view>;

/// The text under `key`, or an empty one.
std::string_view note_in(const Notes& notes, std::string_view key);

/// What a graph says that a value holds.
struct Declaration {
  std::string_view name;
  /// Such as "a sequence". It is empty for a dense tensor.
  std::string_view container = {};
  /// The number of the element type, or 0.
  std::int64_t element = 0;
  PartialShape shape = {};
  Notes notes = {};
  /// Whether it is a sequence of maps, as the probabilities of a classifier are.
  bool holds_maps = false;
};

struct GraphProto;

struct AttributeProto {
  std::string_view name;
  /// The attribute of the enclosing function that it stands for, if any.
  std::string_view reference;
  Message fields;
  std::shared_ptr<const GraphProto> graph;
};

struct NodeProto {
  /// That of its first output, if it has none of its own.
  std::string_view name;
  std::string_view domain;
  std::string_view op;
  std::string_view overload;
  Names inputs;
  Names outputs;
  std::vector<AttributeProto> attributes;
};

struct Initializer {
  std::string_view name;
  std::string_view bytes;
  bool is_sparse;
};

bool is_scalar(const Initializer& initializer);

struct GraphProto {
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  std::vector<Initializer> initializers;
  /// Each after those that it depends on, whatever order the file has.
  std::vector<NodeProto> nodes;
  /// The names that it uses and does not define.
  Names captures;
  Notes notes;
};

struct FunctionProto {
  GraphProto body;
  Opsets opsets;
  std::vector<AttributeProto> defaults;
};

struct ModelProto {
  std::string_view producer;
  std::string_view producer_version;
  Opsets opsets;
  GraphProto graph;
  /// What the graph says of values other than its inputs and outputs.
  std::vector<Declaration> values;
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, FunctionProto> functions;
};

/// A missing part, a cycle, a name that is defined twice and too deep a nesting are each a `FileError`.
ModelProto parse_model(std::string_view bytes);

}  // namespace tapegrad::importer::onnx

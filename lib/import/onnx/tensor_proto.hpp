// ONNX's element types, and its tensors in every encoding.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "import/files/folder.hpp"
#include "import/files/protobuf.hpp"
#include "import/graph/element_type.hpp"
#include "import/graph/limits.hpp"

namespace tapegrad::importer::onnx {

struct SmallType;

/// The type with this number in `TensorProto.DataType`, or the carrier of a small one, and what to call it.
ElementType element_type_of(std::int64_t number);
std::string type_name_of(std::int64_t number);
/// The number of the type that opset 1 names so, as in "FLOAT", or 0.
std::int64_t type_number_of(std::string_view name);

/// The dtype in which that type is computed, if it is a real number or a boolean that has one.
std::optional<DType> real_dtype_for(ElementType type);

struct StoredTensor {
  /// On the default device, in `dtype_for(type)`.
  Tensor tensor;
  ElementType type;
  /// That of its type in `TensorProto.DataType`.
  std::int64_t number;
};

/// Decodes the tensors of one model. A type that no tensor can hold is an `UnsupportedError`, as from `unsupported`.
/// Damage is a `FileError` or a `protozero::exception`.
class TensorReader {
 public:
  /// External data lies in the folder of `model`. Without one, it is refused.
  explicit TensorReader(std::filesystem::path model = {}) : model_(std::move(model)) {}

  /// A serialized `TensorProto`.
  StoredTensor dense(std::string_view bytes);
  /// A serialized `SparseTensorProto`, written out.
  StoredTensor sparse(std::string_view bytes);

 private:
  /// The file and the offset of the external data of a tensor, which must be `bytes` long.
  std::pair<const File&, std::uint64_t> locate(const Message& proto, const Shape& shape, std::uint64_t bytes);
  Tensor small(const Message& proto, const SmallType& type, const Shape& shape);
  const File& open(std::string_view location);

  std::filesystem::path model_;
  // Only the last stays open, as a model may have a file for each tensor.
  std::optional<File> file_;
  std::string location_;
  std::map<std::string, std::uint64_t> bytes_read_;
  std::int64_t zeros_left_ = limits::sparse_zeros;
};

/// The name in a serialized `TensorProto` or `SparseTensorProto`.
std::string_view tensor_name(std::string_view bytes, bool is_sparse = false);

/// A serialized `TensorProto` that holds its own data.
inline StoredTensor parse_tensor(std::string_view bytes) { return TensorReader().dense(bytes); }

}  // namespace tapegrad::importer::onnx

// The small protobuf messages that TensorFlow's graphs and its checkpoints share. Damage throws a protozero::exception.
#pragma once

#include <cstdint>
#include <string_view>

#include "import/files/protobuf.hpp"
#include "import/graph/element_type.hpp"

namespace tapegrad::importer::tensorflow {

/// A `DataType`. A reference to a type is that type.
ElementType element_type_of(std::int64_t code);

/// A `TensorShapeProto`.
PartialShape parse_shape(std::string_view message);

}  // namespace tapegrad::importer::tensorflow

// Decoding the attributes of a node. Damage throws a protozero::exception or a FileError.
#pragma once

#include <optional>
#include <string_view>

#include "import/graph/value.hpp"
#include "import/tensorflow/wire.hpp"

namespace tapegrad::importer::tensorflow {

/// A `TensorProto` of numbers or strings. Any other calls `unsupported`.
Value parse_tensor(std::string_view message);

/// An `AttrValue`, unless it is of a kind that handlers have no use for, such as a function.
std::optional<detail::Attribute> parse_attribute(std::string_view message);

/// The names of the functions in an `AttrValue`.
std::vector<std::string_view> parse_functions(std::string_view message);

}  // namespace tapegrad::importer::tensorflow

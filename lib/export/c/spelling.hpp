// Types, numbers and names as C99 spells them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::exporter::c {

/// The type of an array's elements.
std::string_view type_of(DType dtype);

/// Each element of `x`, exactly.
std::vector<std::string> literals_of(const Tensor& x);

/// A string literal of `text` that is safe in a comment too.
std::string string_literal(std::string_view text);

/// The name of the functions of a file with this stem. One that C or <math.h> has is refused.
std::string identifier_for(const std::string& stem);

std::string joined(const std::vector<std::string>& items, std::string_view separator = ", ");

/// The items of an initializer, indented and on lines of a readable length.
std::string wrapped(const std::vector<std::string>& items);

}  // namespace tapegrad::exporter::c

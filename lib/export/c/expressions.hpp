// The elementwise primitives, as C expressions.
#pragma once

#include "export/c/kernel.hpp"
#include "export/program.hpp"

namespace tapegrad::exporter::c {

bool has_expression(std::string_view primitive, DType dtype);
bool is_elementwise(std::string_view primitive);

/// The type of a local variable. Every integer is held in the widest, which no comparison makes a compiler warn of.
std::string_view local_type_of(DType dtype);

/// `primitive` of the variables `operands`, of which the last is of `dtype`. Any check that it needs goes to `kernel`.
std::string expression_for(std::string_view primitive, DType dtype, const std::vector<std::string>& operands,
                           Kernel& kernel);

std::string conversion(const std::string& operand, DType from, DType to, Kernel& kernel);

}  // namespace tapegrad::exporter::c

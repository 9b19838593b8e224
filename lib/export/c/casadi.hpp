#pragma once

#include "export/c/file.hpp"

namespace tapegrad::exporter::c {

/// The functions by which `casadi.external` finds the value and its derivatives. They call the file's plain ones.
std::string casadi_functions(const Functions& functions, const Names& names, const std::string& name);

}  // namespace tapegrad::exporter::c

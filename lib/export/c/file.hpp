#pragma once

#include <optional>

#include "export/program.hpp"

namespace tapegrad::exporter::c {

/// What a file computes. To the derivatives, the floating inputs are one vector `x`, end to end, and the floating
/// outputs one vector `y`. Each takes the inputs, and two of them then take `weights` like `y`.
struct Functions {
  Program value;
  std::optional<Program> gradient = {};  // of `weights · y`
  std::optional<Program> jacobian = {};
  std::optional<Program> hessian = {};  // of `weights · y`; it needs the other two
};

/// The text of a C99 file whose functions start with `name`.
std::string write(const Functions& functions, const Names& names, const std::string& name);

}  // namespace tapegrad::exporter::c

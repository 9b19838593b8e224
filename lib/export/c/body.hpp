#pragma once

#include "export/c/definitions.hpp"
#include "export/program.hpp"

namespace tapegrad::exporter::c {

extern const Format format;

Shape shape_of(const Node& node);

/// The statements of a function that computes `program`, whose pointers have the names `parameters`.
std::string body_of(const Program& program, const Names& parameters, Definitions& definitions);

}  // namespace tapegrad::exporter::c

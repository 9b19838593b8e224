#pragma once

#include "export/subject.hpp"

namespace tapegrad::exporter {

/// The text of the file. It is for one row of a batch, and has a function for each derivative.
std::string to_c(const Subject& subject, const std::string& stem);

}  // namespace tapegrad::exporter

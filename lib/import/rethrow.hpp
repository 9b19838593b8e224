#pragma once

#include <string>

namespace tapegrad::importer {

/// Rethrows the exception being handled. An `Error` keeps its class, and its message follows "place: ".
[[noreturn]] void rethrow_at(const std::string& place);

}  // namespace tapegrad::importer

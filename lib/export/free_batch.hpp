// Freeing the batch axis. One call cannot show where its number of rows went, as C++ may have put it in any shape or
// number. So calls on several numbers of rows are compared, and whatever differs must be linear in that number.
#pragma once

#include <optional>

#include "export/program.hpp"

namespace tapegrad::exporter {

struct Probe {
  std::int64_t rows;
  Program program;
};

/// The program that all `probes`, of two rows or more, are instances of. If there is none, a `ValueError` says what
/// differs. Ops on one row may take shortcuts, so the numbers of that program count only if its ops are the same.
Program with_free_batch(const std::vector<Probe>& probes, const std::optional<Program>& for_one_row);

}  // namespace tapegrad::exporter

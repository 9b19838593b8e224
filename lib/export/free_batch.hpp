// Freeing the batch axis. One call cannot show where its number of rows went, as C++ may have put it in any shape or
// number. So calls on three numbers of rows are compared, and whatever differs must be linear in that number.
#pragma once

#include <array>

#include "export/program.hpp"

namespace tapegrad::exporter {

struct Probe {
  std::int64_t rows;
  Program program;
};

/// The program that all three are instances of. If there is none, a `ValueError` says what differs.
Program with_free_batch(const std::array<Probe, 3>& probes);

}  // namespace tapegrad::exporter

#pragma once

#include <cstdint>
#include <optional>

#include "cli/job.hpp"

namespace tapegrad::cli {

/// Reads, computes and writes a job: some rows at a time for CSV input or with a `batch_size`, provided that this
/// cannot change the results, and otherwise in one call.
void carry_out(const Job& job, std::optional<std::int64_t> batch_size);

}  // namespace tapegrad::cli

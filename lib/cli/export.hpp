#pragma once

#include "cli/arguments.hpp"
#include "cli/job.hpp"

namespace tapegrad::cli {

/// Does `tapegrad export`, with the job's input files as the examples.
void write_export(const Job& job, const Arguments& arguments);

}  // namespace tapegrad::cli

// The place of a generator in each process of a job, as a value of a checkpoint's metadata.
#pragma once

#include <span>
#include <string>

#include <tapegrad/train/checkpoint.hpp>

#include "ops/generator_state.hpp"
#include "train/restoration.hpp"

namespace tapegrad::detail {

std::string streams_text(std::span<const StreamPosition> by_process);

/// Plans to move `generator` to this process's place under `key`, if as many processes saved one as now restore it.
void restore_stream(Restoration& restoration, const std::string& key, const random::Generator& generator,
                    Process process);

}  // namespace tapegrad::detail

// How a checkpoint takes, checks and restores the place of a series of batches.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <tapegrad/train/batches.hpp>

namespace tapegrad::detail {

/// The place ("epoch" and "position") and the settings that give it its meaning. Files hold these names.
using SavedBatches = std::map<std::string, std::int64_t, std::less<>>;

struct BatchesAccess {
  static SavedBatches save(const AnyBatches& batches);

  /// Each reason that `saved` does not fit, such as "batch_size is 32 in the file and 64 here".
  static std::vector<std::string> mismatches(const AnyBatches& batches, const SavedBatches& saved);

  /// Moves to the place in `saved`, which must have no mismatches.
  static void restore(const AnyBatches& batches, const SavedBatches& saved);

  /// The same for all handles to one series.
  static const void* identity(const AnyBatches& batches) { return batches.state_.get(); }
};

}  // namespace tapegrad::detail

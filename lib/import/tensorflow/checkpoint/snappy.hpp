#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tapegrad::importer::tensorflow {

/// A block of Snappy's raw format, in which some checkpoints keep their index. Absent if it is damaged, or would take
/// more than `limit` bytes.
std::optional<std::string> uncompress_snappy(std::string_view block, std::uint64_t limit);

}  // namespace tapegrad::importer::tensorflow

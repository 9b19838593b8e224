// LevelDB's table format, in which a checkpoint's index is written.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "import/files/folder.hpp"

namespace tapegrad::importer::tensorflow {

/// Visits each key of `file` with its value, in rising order. Every block's checksum is verified first.
void read_sorted_table(const File& file, const std::function<void(const std::string&, std::string_view)>& visit);

}  // namespace tapegrad::importer::tensorflow

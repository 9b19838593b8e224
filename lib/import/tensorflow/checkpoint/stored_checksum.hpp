#pragma once

#include "import/files/folder.hpp"
#include "import/tensorflow/checkpoint/bundle_index.hpp"

namespace tapegrad::importer::tensorflow {

/// Whether the bytes of `entry`, of any type, have the checksum that it states. They are read a buffer at a time.
bool has_stated_checksum(const File& shard, const BundleEntry& entry);

}  // namespace tapegrad::importer::tensorflow

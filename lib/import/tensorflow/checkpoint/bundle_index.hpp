// What a checkpoint's index says about its tensors.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/files/folder.hpp"
#include "import/graph/element_type.hpp"
#include "import/tensorflow/checkpoint/tensor_slice.hpp"

namespace tapegrad::importer::tensorflow {

struct BundleEntry {
  ElementType type = ElementType::other;
  /// Absent if it has more axes than a tensor can.
  std::optional<Shape> shape;
  std::int64_t element_count = 1;

  /// If there are any, their entries have the elements, and the fields below do not count.
  std::vector<Slice> slices;

  std::int64_t shard = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;
};

/// Its entries are consistent: sizes agree with shapes, and each slice has an entry of its shape and type.
struct BundleIndex {
  explicit BundleIndex(const File& file);

  std::string path;
  std::int64_t shard_count = 0;
  std::map<std::string, BundleEntry, std::less<>> entries;
};

/// The variable that `key` belongs to, in quotes, for a message.
std::string variable_of(std::string_view key);

}  // namespace tapegrad::importer::tensorflow

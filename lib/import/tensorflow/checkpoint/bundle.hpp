// TensorFlow's checkpoint format, the "tensor bundle": an index of keys, and shards of data.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "import/graph/element_type.hpp"
#include "import/graph/value.hpp"

namespace tapegrad::importer::tensorflow {

/// The files `variables/variables.*` of a SavedModel. Every fault is a `FileError` that names the file and the cause.
class Bundle {
 public:
  /// Reads the index, and checks that every shard is there and long enough.
  explicit Bundle(const std::filesystem::path& model_folder);
  Bundle(const Bundle&) = delete;
  Bundle& operator=(const Bundle&) = delete;
  ~Bundle();

  bool has(std::string_view key) const;

  /// The numbers under `key`, put together from their slices, with checksums verified. `part` is empty for all of them,
  /// or TensorFlow's "shape and slice" text, such as "10 4 0,5:-".
  Value read(std::string_view key, std::string_view part = {});

  /// Verifies the checksums of whatever has not been read, in memory that does not grow with it.
  void verify_rest();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tapegrad::importer::tensorflow

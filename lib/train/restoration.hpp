// Matching a file's tensors with a program's state, and then changing all of that state or none.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <tapegrad/train/checkpoint.hpp>

#include "train/checkpoint_file.hpp"

namespace tapegrad::detail {

class Restoration {
 public:
  Restoration(std::string_view op, const std::filesystem::path& path, FileContents contents, RestoreOptions options);

  /// The metadata under `key`, or null.
  const std::string* metadata(const std::string& key) const;

  /// Claims a tensor. If it is missing or of another dtype or shape, that is noted and the result is undefined.
  Tensor take(const std::string& name, DType dtype, const Shape& shape);
  /// The same for the state of the object at `identity`, which must be equal under each of the object's names.
  Tensor take_for(const void* identity, const std::string& name, DType dtype, const Shape& shape);
  /// Claims every tensor whose name begins with `prefix`, and gives them under the rest of their names.
  std::map<std::string, Tensor> take_all(const std::string& prefix);

  /// Claims the value of `variable`, and plans its assignment.
  void assign(const std::string& name, const Variable& variable);

  void note(std::string fault) { faults_.push_back(std::move(fault)); }
  void note_extra(const std::string& name);

  /// A change that cannot fail, made by a function that can but changes nothing.
  using Change = std::function<void()>;
  void plan(std::function<Change()> prepare) { plans_.push_back(std::move(prepare)); }

  /// Throws if anything was noted or is unclaimed, and otherwise makes the changes.
  void commit();

 private:
  std::string op_;
  std::string path_;
  RestoreOptions options_;
  FileContents unclaimed_;
  std::map<const void*, std::pair<std::string, Tensor>> first_claims_;
  std::vector<std::string> faults_;
  std::size_t extra_count_ = 0;
  std::vector<std::function<Change()>> plans_;
};

}  // namespace tapegrad::detail

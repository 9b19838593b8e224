#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "export/c/kernel.hpp"

namespace tapegrad::exporter::c {

/// What the functions of a file share: constants and kernels, each written once, and the type of their workspace.
class Definitions {
 public:
  explicit Definitions(std::string name) : name_(std::move(name)) {}

  /// Each gives the name of the definition.
  std::string constant(const Tensor& value, const std::string& comment);
  std::string kernel(Kernel& finished);

  /// Gives the member of the workspace that holds elements of `dtype`, with room for `count` of them.
  std::string workspace(DType dtype, std::int64_t count);

  const std::string& text() const { return text_; }
  std::string workspace_type() const;
  /// An upper bound on the size of that type.
  std::int64_t workspace_bytes() const;

 private:
  std::string name_, text_;
  std::unordered_map<std::string, std::string> constants_, kernels_;  // names, by contents
  std::map<DType, std::int64_t> counts_{{float64, 1}};
};

}  // namespace tapegrad::exporter::c

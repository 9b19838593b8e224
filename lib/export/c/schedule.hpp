#pragma once

#include <string>
#include <vector>

#include "export/c/definitions.hpp"

namespace tapegrad::exporter::c {

/// The calls of kernels that make up one function, and the buffers that they work on.
class Schedule {
 public:
  explicit Schedule(Definitions& definitions) : definitions_(definitions) {}

  /// A contiguous array behind a parameter, among the constants, or in the workspace.
  Array parameter(const std::string& name, DType dtype, const Shape& shape);
  Array constant(const Tensor& value, const std::string& name);
  Array scratch(DType dtype, const Shape& shape);

  void call(Kernel& kernel);

  /// The function's statements. Buffers share the workspace with those whose time is over.
  std::string finish();

 private:
  struct Buffer {
    std::string pointer;  // empty until a buffer of the workspace is placed
    DType dtype;
    std::int64_t size, start = 0;
    std::size_t last_call = 0;
    bool is_used = false;
    Tensor constant = {};
    std::string name = {};
  };
  struct Step {
    std::string kernel;
    std::vector<Array> arguments;
    bool may_fail;
  };

  Array add(Buffer buffer, const Shape& shape);
  void place(Buffer& buffer, std::size_t call);

  Definitions& definitions_;
  std::vector<Buffer> buffers_;
  std::vector<Step> steps_;
  std::vector<const Buffer*> live_;  // in the workspace, by their starts
};

}  // namespace tapegrad::exporter::c

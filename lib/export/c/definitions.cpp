#include "export/c/definitions.hpp"

#include <algorithm>

#include "export/c/spelling.hpp"
#include "export/program.hpp"

namespace tapegrad::exporter::c {
namespace {

using detail::message;

std::string member_for(DType dtype) { return message("of_", dtype); }

}  // namespace

std::string Definitions::constant(const Tensor& value, const std::string& comment) {
  const auto [found, is_new] =
      constants_.try_emplace(message(value.dtype(), bytes_of(value)), message(name_, "_constant", constants_.size()));
  if (is_new) {
    if (!comment.empty()) text_ += message("/* ", string_literal(comment), " ", value.shape(), " */\n");
    text_ += message("static const ", type_of(value.dtype()), " ", found->second, "[", value.size(), "] = {",
                     wrapped(literals_of(value)), "};\n\n");
  }
  return found->second;
}

std::string Definitions::kernel(Kernel& finished) {
  const auto [found, is_new] = kernels_.try_emplace(finished.finish(), message(name_, "_kernel", kernels_.size()));
  if (is_new) text_ += message("static ", finished.may_fail() ? "int " : "void ", found->second, found->first, "\n");
  return found->second;
}

std::string Definitions::workspace(DType dtype, std::int64_t count) {
  counts_[dtype] = std::max(counts_[dtype], count);
  return member_for(dtype);
}

std::string Definitions::workspace_type() const {
  std::string members;
  for (const auto& [dtype, count] : counts_)
    members += message("  ", type_of(dtype), " ", member_for(dtype), "[", count, "];\n");
  return message("typedef struct {\n", members, "} ", name_, "_workspace;\n");
}

std::int64_t Definitions::workspace_bytes() const {
  std::int64_t bytes = 0;
  for (const auto& [dtype, count] : counts_) bytes += (count * static_cast<std::int64_t>(item_size(dtype)) + 7) / 8 * 8;
  return bytes;
}

}  // namespace tapegrad::exporter::c

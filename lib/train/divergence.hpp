// Keeping the state of a run that has diverged from taking the place of good state.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// What a tensor is to a run, which says how likely a NaN or an infinity in it is to be meant.
enum class Role {
  own_data,   // such as the best loss so far, which starts at infinity
  parameter,  // such as a mask, or a moving statistic
  learned,    // a weight that is being trained, or an optimizer's state
};

/// Throws if `tensors` show divergence. A clear case is refused whatever is at `path`, since a program that numbers its
/// files goes on to delete the older ones. A doubtful one is refused if that tensor is finite in the file there. One
/// without a role is learned.
void check_not_diverged(std::string_view op, const std::filesystem::path& path,
                        const std::map<std::string, Tensor>& tensors, const std::map<std::string, Role>& roles);

}  // namespace tapegrad::detail

// The tensors that stand for each kind of state. docs/checkpoints.md states their names, which are for good.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "optim/saved_state.hpp"
#include "train/restoration.hpp"

namespace tapegrad::detail {

inline constexpr std::string_view save_op = "Checkpoint::save";

using VariablesByName = std::map<std::string, Variable>;
using NamesByVariable = std::map<const VariableState*, std::string>;

void save_generator(FileContents& contents, const std::string& name, const random::Generator& generator);
void restore_generator(Restoration& restoration, const std::string& name, const random::Generator& generator);

void save_batches(FileContents& contents, const std::string& name, const AnyBatches& batches);
void restore_batches(Restoration& restoration, const std::string& name, const AnyBatches& batches);

/// Throws unless `names` has every variable that the optimizer needs.
void save_optimizer(FileContents& contents, const std::string& name, const SavedState& state,
                    const NamesByVariable& names);
void restore_optimizer(Restoration& restoration, const std::string& name, Resumable& optimizer,
                       const VariablesByName& variables);

}  // namespace tapegrad::detail

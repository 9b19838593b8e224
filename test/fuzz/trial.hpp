// Using a model as a program would, with inputs that are part of what is fuzzed.
#pragma once

#include <filesystem>

#include <tapegrad/core/tensor.hpp>

#include "fuzz/wire.hpp"

namespace tapegrad::fuzz {

/// The fields of a model's trial. `files` are the target's own, and `uses` has a bit for each further use of the model.
namespace trial_field {
enum : std::uint8_t { model = 1, files = 2, input = 98, uses = 99 };
}

/// A trial of `model` with these inputs. The ones that it lacks are made from the signature.
Field trial_of(Field model, const std::vector<Tensor>& inputs = {});

/// Loads, describes, calls and differentiates the model, within an `Allowance`.
void run_trial(const std::filesystem::path& model, Field& trial);

inline bool is_trial_setting(const Field& field) { return field.number >= trial_field::input; }

}  // namespace tapegrad::fuzz

// Cutting the stored SavedModels into many small ones, most of them of one op.
#pragma once

#include <string>
#include <vector>

namespace tapegrad::fuzz {

/// Trials whose `files`, if they have variables, name the folder under test/ that holds those.
std::vector<std::string> saved_model_seeds();

}  // namespace tapegrad::fuzz

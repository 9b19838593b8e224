// Seeds from TensorFlow's stored graphs. The SavedModels are cut into many small ones, most of them of one op.
#pragma once

#include <string>
#include <vector>

#include "fuzz/wire_mutator.hpp"

namespace tapegrad::fuzz {

/// Trials whose `files`, if they have variables, name the folder under test/ that holds those.
std::vector<std::string> saved_model_seeds();

std::vector<std::string> frozen_graph_seeds();

/// For changes to either kind.
WireMutator::Hints graph_hints();

}  // namespace tapegrad::fuzz

// The classes of a classifier, whose labels and maps of probabilities no tensor can hold.
#pragma once

#include <string>
#include <vector>

#include "import/onnx/protos.hpp"

namespace tapegrad::importer::onnx {

/// The elements of an initializer that is a vector of strings, or else none.
Names strings_in(const Initializer& initializer);

/// The keys of the model's map of probabilities, or the strings that its labels are chosen from, in their order. It is
/// empty unless there is just one such list.
std::vector<std::string> classes_of(const ModelProto& model);

}  // namespace tapegrad::importer::onnx

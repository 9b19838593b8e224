// Telling what class an entry of a config is of.
#pragma once

#include <string>
#include <string_view>

#include "import/keras/config.hpp"

namespace tapegrad::importer::keras {

struct ClassName {
  /// As the table of layers would have it: "Dense" or "ops.Add". A custom class has the name that it is registered
  /// under, as in "Custom>Dense", or else its module in front if the file gives that.
  std::string full;
  /// Python's name for it.
  std::string plain;
  /// False only if the file shows that it is not.
  bool may_be_built_in = true;
  bool is_op = false;

  bool is_model() const { return may_be_built_in && (full == "Sequential" || full == "Functional" || full == "Model"); }
};

ClassName class_of(const Config& serialized, const Writer& writer);

/// That of a layer, from the entry that describes it.
std::string name_of(const Config& serialized);

/// "p_re_lu" from "PReLU", which is how an archive names the group of a layer.
std::string snake_case(std::string_view class_name);

}  // namespace tapegrad::importer::keras

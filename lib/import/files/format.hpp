// Telling from its bytes what a model file is.
#pragma once

#include <cstdint>

#include "import/files/folder.hpp"

namespace tapegrad::importer {

enum class Format : std::uint8_t {
  unknown,
  saved_model,  // its graph, which is usually named saved_model.pb
  frozen_graph,
  onnx,
  hdf5,
  keras_archive,
  // No reader takes the rest.
  tflite,
  torchscript,
  torch_export,
  torch_save,
  text_graph,
  text_saved_model,
  meta_graph,
  checkpoint,
  keras_json,
  safetensors,
  pickle,
  archive,
};

/// It reads only a little from either end, so it also knows a file that is cut short or damaged further in.
Format format_of(const File& file);

}  // namespace tapegrad::importer

// Handing a path to the reader of its format, and making a model of what that gives.
#include <system_error>

#include "core/fail.hpp"
#include "core/floating_exceptions.hpp"
#include "core/memory_errors.hpp"
#include "import/files/format.hpp"
#include "import/keras/model_file.hpp"
#include "import/model_state.hpp"
#include "import/onnx/model_file.hpp"
#include "import/passes/float64.hpp"
#include "import/refusals.hpp"
#include "import/tensorflow/frozen_graph.hpp"
#include "import/tensorflow/saved_model.hpp"

namespace tapegrad {
namespace {

namespace fs = std::filesystem;
using detail::fail;
using importer::Format;
using importer::tensorflow::saved_model_file;

// A link to a file is followed, but a SavedModel is a folder, whose links must stay in it.
importer::File open_model(const fs::path& path) {
  std::error_code ignored;
  const bool follows = path.filename() != saved_model_file && fs::is_symlink(path, ignored);
  const fs::path target = follows ? fs::weakly_canonical(path, ignored) : path;
  return {target.parent_path(), target.filename()};
}

// A file whose content tells nothing goes to the reader that its name suggests, which can say what is wrong with it.
Format format_by_name(const fs::path& path) {
  if (path.filename() == saved_model_file) return Format::saved_model;
  return path.extension() == ".onnx" ? Format::onnx : Format::unknown;
}

importer::Contents read_model(fs::path path, const LoadModelOptions& options) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) fail<FileError>(path.string(), "cannot be opened: ", error.message(), ".");
  if (fs::is_directory(status)) {
    if (!fs::exists(fs::symlink_status(path / saved_model_file, error))) {
      if (importer::keras::is_unpacked_archive(path)) return importer::keras::read_unpacked_archive(path, options);
      importer::refuse_folder(path);
    }
    path /= saved_model_file;
  }
  const importer::File file = open_model(path);
  const Format found = importer::format_of(file);
  switch (found != Format::unknown ? found : format_by_name(path)) {
    case Format::saved_model:
      return importer::tensorflow::read_saved_model(path, options);
    case Format::frozen_graph:
      return importer::tensorflow::read_frozen_graph(file, path.string(), options);
    case Format::onnx:
      return importer::onnx::read_onnx(path, options);
    case Format::hdf5:
    case Format::keras_archive:
      return importer::keras::read_keras(path, file, found, options);
    default:
      importer::refuse_file(path, found);
  }
}

LoadModelOptions with_unmasked_handlers(LoadModelOptions options) {
  for (auto& [op, handler] : options.handlers) {
    if (handler) handler = detail::unmasked(std::move(handler));
  }
  return options;
}

bool is_supported(const importer::Entry& entry) {
  try {
    entry.plan();
  } catch (const UnsupportedError&) {
    return false;
  } catch (const ValueError&) {
    return true;  // it lacks an input, which a caller may name
  }
  return true;
}

// Unsupported ops are refused at once if they leave nothing to run, and otherwise by the call that needs them.
void check_usable(const importer::Entry& entry, bool any_signature) {
  if (entry.key().empty() || is_supported(entry)) return;
  for (const auto& [key, signature] : entry.contents().signatures) {
    if (!any_signature && key != entry.key()) continue;
    std::vector<std::string> inputs;
    for (const importer::Terminal& input : signature.inputs) {
      if (input.spec.dtype) inputs.push_back(input.spec.name);
    }
    for (const importer::Terminal& output : signature.outputs) {
      const std::vector outputs{output.spec.name};
      if (is_supported(*entry.signature(key)->select(&inputs, &outputs))) return;
    }
  }
  entry.plan();
}

}  // namespace

Model load_model(const fs::path& path, const LoadModelOptions& options) try {
  const detail::MaskedExceptions masked;
  importer::Contents contents = read_model(path, with_unmasked_handlers(options));
  if (options.use_float64) importer::convert_to_float64(contents);
  auto weights = std::make_shared<importer::Weights>(std::exchange(contents.variables, {}));
  auto entry =
      std::make_shared<importer::Entry>(std::make_shared<importer::Contents>(std::move(contents)), options.signature);
  if (!entry->contents().has_guessed_signature) check_usable(*entry, options.signature.empty());
  return Model({std::move(entry), std::move(weights)});
} catch (const std::bad_alloc&) {
  detail::fail_for_memory(path.native(), "out of memory while loading it.");
}

}  // namespace tapegrad

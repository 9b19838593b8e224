// Telling what kind of model a path holds, and loading it.
#include <algorithm>
#include <system_error>

#include "core/fail.hpp"
#include "core/floating_exceptions.hpp"
#include "core/memory_errors.hpp"
#include "import/files/folder.hpp"
#include "import/model_state.hpp"
#include "import/onnx/model_file.hpp"
#include "import/passes/float64.hpp"
#include "import/tensorflow/saved_model.hpp"

namespace tapegrad {
namespace {

namespace fs = std::filesystem;
using detail::fail;

constexpr std::string_view graph_file = "saved_model.pb";

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

[[noreturn]] void refuse_keras(const std::string& path, std::string_view format) {
  fail<FileError>(path, "this is ", format, ", which holds no graph. Export it as a SavedModel in Python, and load ",
                  "that folder: keras.models.load_model(\"", path, "\", compile=False).export(\"saved_model\")");
}

// The first bytes of a file, which tell its format.
std::string start_of(const fs::path& path) {
  constexpr std::uint64_t enough = 256;
  std::error_code ignored;
  const fs::path target = fs::weakly_canonical(path, ignored);
  const importer::File file(target.parent_path(), target.filename());
  std::string start(std::min(file.size(), enough), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  return start;
}

// ONNX has no magic number. A file starts with its IR version, which is 3 or more in all but the very first, and one of
// the fields that follow it. A SavedModel's graph starts with a version of 1.
bool starts_as_onnx(std::string_view start) {
  constexpr std::string_view next_fields = "\x12\x1a\x22\x28\x32\x3a\x42";
  return start.size() > 2 && start[0] == '\x08' && start[1] >= 3 && start[1] < 64 &&
         next_fields.find(start[2]) != std::string_view::npos;
}

bool is_from_pytorch(const fs::path& extension, std::string_view start) {
  return extension == ".pt" || extension == ".pth" || extension == ".pt2" ||
         (start.starts_with("PK\3\4") &&
          (start.find("/data.pkl") != std::string_view::npos || start.find("/data/0") != std::string_view::npos));
}

[[noreturn]] void refuse_file(const fs::path& path, std::string_view magic) {
  const fs::path extension = path.extension();
  if (magic.starts_with("\x89HDF\r\n\x1a\n") || extension == ".h5") refuse_keras(path.string(), "a Keras HDF5 file");
  if (extension == ".keras") refuse_keras(path.string(), "a Keras archive");
  if (is_from_pytorch(extension, magic)) {
    fail<FileError>(
        path.string(), "this is a PyTorch or TorchScript file, which only PyTorch can run. Export the model ",
        "in Python, and load that file: torch.onnx.export(model.eval(), (example_input,), \"model.onnx\"), ",
        "with dynamo=False for TorchScript.");
  }
  if (magic.starts_with("PK\3\4") || magic.starts_with("\x1f\x8b")) {
    fail<FileError>(path.string(), "this is an archive. Unpack it, and load the folder that holds ", graph_file, ".");
  }
  fail<FileError>(path.string(), "this is not a SavedModel, which is a folder that holds ", graph_file,
                  ", nor an ONNX file. In Python, model.export(folder) or tf.saved_model.save(module, folder) writes ",
                  "the one, and torch.onnx.export the other.");
}

[[noreturn]] void refuse_folder(const fs::path& folder) {
  if (is_there(folder / "saved_model.pbtxt")) {
    fail<FileError>(folder.string(), "its graph is saved as text. Save it again with as_text=False.");
  }
  if (is_there(folder / "model.weights.h5")) refuse_keras(folder.string(), "an unpacked Keras archive");
  std::error_code ignored;
  for (fs::directory_iterator at(folder, ignored); at != fs::directory_iterator(); at.increment(ignored)) {
    if (!is_there(at->path() / graph_file) && at->path().extension() != ".onnx") continue;
    fail<FileError>(folder.string(), "there is no ", graph_file, " in it. Did you mean ", at->path().string(), "?");
  }
  fail<FileError>(folder.string(), "there is no ", graph_file, " in it, so it is not a SavedModel.");
}

importer::Contents read_model(const fs::path& path, const LoadModelOptions& options) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) fail<FileError>(path.string(), "cannot be opened: ", error.message(), ".");
  if (fs::is_directory(status)) {
    if (!is_there(path / graph_file)) refuse_folder(path);
    return importer::tensorflow::read_saved_model(path, options);
  }
  if (path.filename() == graph_file) {
    return importer::tensorflow::read_saved_model(path.has_parent_path() ? path.parent_path() : ".", options);
  }
  const std::string start = start_of(path);
  // What torch.save wrote is no ONNX file, whatever it is called.
  const bool is_named_so = path.extension() == ".onnx" && !start.starts_with("PK\3\4");
  if (!is_named_so && !starts_as_onnx(start)) refuse_file(path, start);
  return importer::onnx::read_onnx(path, options);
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
  check_usable(*entry, options.signature.empty());
  return Model({std::move(entry), std::move(weights)});
} catch (const std::bad_alloc&) {
  detail::fail_for_memory(path.native(), "out of memory while loading it.");
}

}  // namespace tapegrad

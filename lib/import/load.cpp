// Telling what kind of model a path holds, and loading it.
#include <array>
#include <system_error>

#include "core/fail.hpp"
#include "import/folder.hpp"
#include "import/model_state.hpp"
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

[[noreturn]] void refuse_file(const fs::path& path) {
  std::error_code ignored;
  const fs::path target = fs::weakly_canonical(path, ignored);
  const importer::File file(target.parent_path(), target.filename());
  std::array<char, 8> start{};
  if (file.size() >= start.size()) file.read(0, std::as_writable_bytes(std::span(start)));
  const std::string_view magic(start.data(), start.size());

  const fs::path extension = path.extension();
  if (magic == "\x89HDF\r\n\x1a\n" || extension == ".h5") refuse_keras(path.string(), "a Keras HDF5 file");
  if (extension == ".keras") refuse_keras(path.string(), "a Keras archive");
  if (magic.starts_with("PK\3\4") || magic.starts_with("\x1f\x8b")) {
    fail<FileError>(path.string(), "this is an archive. Unpack it, and load the folder that holds ", graph_file, ".");
  }
  fail<FileError>(path.string(), "this is not a SavedModel, which is a folder that holds ", graph_file,
                  ". In Python, model.export(folder) or tf.saved_model.save(module, folder) writes one.");
}

[[noreturn]] void refuse_folder(const fs::path& folder) {
  if (is_there(folder / "saved_model.pbtxt")) {
    fail<FileError>(folder.string(), "its graph is saved as text. Save it again with as_text=False.");
  }
  if (is_there(folder / "model.weights.h5")) refuse_keras(folder.string(), "an unpacked Keras archive");
  std::error_code ignored;
  for (fs::directory_iterator at(folder, ignored); at != fs::directory_iterator(); at.increment(ignored)) {
    if (!is_there(at->path() / graph_file)) continue;
    fail<FileError>(folder.string(), "there is no ", graph_file, " in it. Did you mean ", at->path().string(), "?");
  }
  fail<FileError>(folder.string(), "there is no ", graph_file, " in it, so it is not a SavedModel.");
}

fs::path folder_of(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) fail<FileError>(path.string(), "cannot be opened: ", error.message(), ".");
  if (!fs::is_directory(status)) {
    if (path.filename() != graph_file) refuse_file(path);
    return path.has_parent_path() ? path.parent_path() : ".";
  }
  if (!is_there(path / graph_file)) refuse_folder(path);
  return path;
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

Model load_model(const fs::path& path, const LoadOptions& options) {
  importer::Contents contents = importer::tensorflow::read_saved_model(folder_of(path), options);
  auto weights = std::make_shared<importer::Weights>(std::exchange(contents.variables, {}));
  auto entry =
      std::make_shared<importer::Entry>(std::make_shared<importer::Contents>(std::move(contents)), options.signature);
  check_usable(*entry, options.signature.empty());
  return Model({std::move(entry), std::move(weights)});
}

}  // namespace tapegrad

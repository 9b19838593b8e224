// A SavedModel's graph beside valid variables, from loading to gradients.
#include "fuzz/saved_model_seeds.hpp"
#include "fuzz/trial.hpp"
#include "fuzz/wire_mutator.hpp"
#include "import/tensorflow/wire.hpp"

namespace tapegrad::fuzz {
namespace {

namespace fs = std::filesystem;

// A copy of the variables of the stored model in `folder`, or else a folder without any.
fs::path folder_with_variables(const std::string& folder) {
  static std::map<std::string, bool> is_copied = [] {
    std::map<std::string, bool> stored;
    for (const fs::path& index : stored_files("", "variables.index")) {
      stored[fs::relative(index.parent_path().parent_path(), TAPEGRAD_TEST_FOLDER)] = false;
    }
    return stored;
  }();
  if (!is_copied.contains(folder)) return {};
  if (!std::exchange(is_copied[folder], true)) {
    const fs::path variables = fs::path(folder) / "variables";
    for (const fs::path& file : stored_files(variables)) as_file(variables / file.filename(), bytes_of(file));
  }
  return folder;
}

void run(std::string_view bytes) {
  Field trial = parsed(0, bytes);
  const fs::path folder = folder_with_variables(trial.at({trial_field::files}).bytes);
  run_trial(as_file(folder / "saved_model.pb", trial.at({trial_field::model}).contents()), trial);
}

bool is_focus(const Field& field) {
  enum : std::uint8_t { op_field = 2, attribute = 5 };
  const std::string& op = field.at({op_field}).bytes;
  return is_trial_setting(field) ||
         (!op.empty() && field.at({attribute}).number != 0 && op != "Identity" && op != "Placeholder");
}

void repair(Field& message) {
  enum : std::uint8_t { dtype = 1, shape = 2, content = 4, dim = 2, size = 1 };
  if (message.at({dtype}).kind != Field::Kind::integer || message.at({content}).number == 0) return;
  std::vector<std::int64_t> lengths;
  for (const Field* axis : message.all({shape, dim})) lengths.push_back(axis->at({size}).integer);
  const auto type = importer::tensorflow::element_type_of(message.at({dtype}).integer);
  if (message.at({shape}).number != 0) fit_elements(*message.all({content})[0], lengths, importer::stored_size(type));
}

std::string mutate(std::string_view bytes, Random& random) {
  static const WireMutator mutator(saved_model_seeds(), {is_focus, repair});
  return mutator(bytes, random);
}

const Registration registration({"saved_model", run, saved_model_seeds, mutate});

}  // namespace
}  // namespace tapegrad::fuzz

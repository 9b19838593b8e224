#include "cli/job.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "cli/column_matching.hpp"
#include "cli/failure.hpp"

namespace tapegrad::cli {
namespace {

using Specs = std::vector<TensorSpec>;

struct NamedFile {
  std::string name;
  Path path;
};

const TensorSpec* find(const Specs& specs, std::string_view name) {
  auto found = std::ranges::find(specs, name, &TensorSpec::name);
  if (found == specs.end()) found = std::ranges::find(specs, name, &TensorSpec::tensor_name);
  return found == specs.end() ? nullptr : &*found;
}

/// The signature's key for either of a tensor's names. Any other name is left for the model to look up.
std::string key_of(const Specs& specs, const std::string& name) {
  const TensorSpec* spec = find(specs, name);
  return spec ? spec->name : name;
}

std::string names_of(const Specs& specs) {
  std::string names;
  for (const TensorSpec& spec : specs) names += (names.empty() ? "" : ", ") + spec.name;
  return names.empty() ? "none" : names;
}

bool has_derivatives(const TensorSpec& spec) { return !spec.dtype || is_floating(*spec.dtype); }

Specs floating(Specs specs) {
  std::erase_if(specs, [](const TensorSpec& spec) { return !spec.dtype || !is_floating(*spec.dtype); });
  return specs;
}

std::string only_candidate(const Specs& candidates, std::string_view kind, std::string_view remedy) {
  if (candidates.empty()) fail<UsageError>("there is no ", kind, " for ", remedy, '.');
  if (candidates.size() > 1) {
    fail<UsageError>("there are ", candidates.size(), ' ', kind, "s: ", names_of(candidates), ". Say which with ",
                     remedy, '.');
  }
  return candidates.front().name;
}

/// Takes a `NAME=` of one of `specs` off the front of `argument`, where the name and the rest may both hold "=".
const TensorSpec* take_name(std::string& argument, const Specs& specs) {
  for (std::size_t at = argument.find('='); at != std::string::npos; at = argument.find('=', at + 1)) {
    if (const TensorSpec* spec = find(specs, argument.substr(0, at))) {
      argument.erase(0, at + 1);
      return spec;
    }
  }
  return nullptr;
}

/// Splits `[NAME=]FILE`. The name is empty if there is none.
NamedFile split(std::string argument, const Specs& specs) {
  const std::size_t first = argument.find('=');
  if (first == std::string::npos) return {"", argument};
  if (const TensorSpec* spec = take_name(argument, specs)) return {spec->name, argument};
  // A misspelt name must not become part of a new file's name, so only what is plainly a path is taken whole.
  const Path whole = argument;
  std::error_code ignored;
  const bool is_in_folder = argument.find('/') < first && is_directory(whole.parent_path(), ignored);
  if (first == 0 || is_in_folder || exists(whole, ignored)) return {"", whole};
  return {argument.substr(0, first), argument.substr(first + 1)};
}

std::vector<NamedFile> named_files(std::string_view flag, const std::vector<std::string>& arguments, const Specs& specs,
                                   const Specs& candidates, std::string_view kind) {
  std::vector<NamedFile> files;
  for (const std::string& argument : arguments) {
    NamedFile& file = files.emplace_back(split(argument, specs));
    if (file.name.empty()) file.name = only_candidate(candidates, kind, text(flag, " NAME=FILE"));
  }
  return files;
}

/// The place of `name` in `names`, to which it is added if it is new.
std::size_t place_in(std::vector<std::string>& names, const std::string& name) {
  const auto place = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (place == names.size()) names.push_back(name);
  return place;
}

Model selected(const Model& model, const ModelSelection& selection) {
  try {
    Model part = model.select(selection);
    part.is_stateful();  // which plans the call, and so finds an input that is missing
    return part;
  } catch (const ValueError& error) {
    // A fault of the model itself is a FileError or an UnsupportedError.
    throw UsageError(error.what());
  }
}

void add_derivatives(Job& job, const Model& whole, const Arguments& arguments) {
  const TensorSpec& target = job.model.outputs()[*job.target];
  if (!has_derivatives(target)) {
    fail<UsageError>("the output ", target.name, " is ", *target.dtype, ", so it has no derivatives.",
                     " The floating outputs are: ", names_of(floating(whole.outputs())), '.');
  }

  const Specs& given = job.model.inputs();
  Specs known = given;
  known.insert(known.end(), whole.inputs().begin(), whole.inputs().end());
  const auto add = [&](Quantity quantity, std::string_view flag, const std::vector<std::string>& files) {
    for (const auto& [name, path] : named_files(flag, files, known, floating(given), "floating input")) {
      const TensorSpec* input = find(given, name);
      if (!input) fail<UsageError>(flag, ": \"", name, "\" is not among the inputs given: ", names_of(given), '.');
      if (!has_derivatives(*input)) {
        fail<UsageError>(flag, ": the input ", name, " is ", *input->dtype, ", so there is no derivative by it.");
      }
      job.results.push_back({quantity, static_cast<std::size_t>(input - given.data()), path});
    }
  };
  const bool has_destination = arguments.gradients.size() + arguments.jacobians.size() + arguments.hessians.size() > 0;
  add(Quantity::gradient, "--gradient", has_destination ? arguments.gradients : std::vector<std::string>{"-"});
  add(Quantity::jacobian, "--jacobian", arguments.jacobians);
  add(Quantity::hessian, "--hessian", arguments.hessians);
}

std::size_t exported_target(const Model& model, const std::string& name) {
  const Specs& outputs = model.outputs();
  const TensorSpec* target = find(outputs, name);
  if (!target) fail<UsageError>("--of: \"", name, "\" is not among the outputs: ", names_of(outputs), '.');
  return static_cast<std::size_t>(target - outputs.data());
}

std::vector<Path> files_read(const Job& job) {
  std::vector<Path> read = job.inputs;
  if (job.weights) read.push_back(*job.weights);
  return read;
}

/// Whether the only `--input` is one CSV for several inputs. Each opens it anew, which a pipe would not allow.
bool has_shared_file(const Arguments& arguments, const Specs& inputs) {
  if (arguments.inputs.size() != 1 || inputs.size() < 2) return false;
  const auto [name, path] = split(arguments.inputs[0], inputs);
  return name.empty() && !is_stream(path) && format_of(path) == Format::csv;
}

std::vector<NamedFile> input_files(const Arguments& arguments, const Specs& inputs) {
  if (!has_shared_file(arguments, inputs)) return named_files("--input", arguments.inputs, inputs, inputs, "input");
  std::vector<NamedFile> files;
  files.reserve(inputs.size());
  for (const TensorSpec& input : inputs) files.push_back({input.name, arguments.inputs[0]});
  return files;
}

void add_csv_settings(Job& job, const Model& whole, const Arguments& arguments) {
  const std::vector<Path> paths = files_read(job);
  Specs specs = job.model.inputs();
  if (job.weights) specs.push_back(job.model.outputs()[*job.target]);
  job.csv.assign(specs.size(), {arguments.csv});

  const auto add_columns = [&](std::string_view flag, std::string list, auto member, bool may_serve_all) {
    const TensorSpec* named = take_name(list, specs);
    const std::vector<std::string> names = split_at_commas(list);
    if (names.empty()) fail<UsageError>(flag, " must name a column.");
    Specs served;
    for (std::size_t i = 0; i < specs.size(); ++i) {
      if ((named ? named != &specs[i] : i >= job.inputs.size()) || format_of(paths[i]) != Format::csv) continue;
      std::vector<std::string>& columns = job.csv[i].options.*member;
      columns.insert(columns.end(), names.begin(), names.end());
      served.push_back(specs[i]);
    }
    if (served.empty() || !may_serve_all) only_candidate(served, "CSV input", text(flag, " NAME=A,B"));
  };
  for (const std::string& list : arguments.use_columns)
    add_columns("--use-columns", list, &io::CsvOptions::use_columns, false);
  for (const std::string& list : arguments.skip_columns)
    add_columns("--skip-columns", list, &io::CsvOptions::skip_columns, true);

  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!job.csv[i].options.use_columns.empty()) continue;
    ColumnMatching matching{name_of_input(paths[i]), specs[i], whole.inputs()};
    std::erase_if(matching.rivals, [&](const TensorSpec& rival) { return rival.name == specs[i].name; });
    matching.is_shared = i < job.inputs.size() && has_shared_file(arguments, whole.inputs());
    if (matching.is_shared) job.csv[i].options.header = true;
    job.csv[i].choose = std::move(matching);
  }
}

void check_files_of(const Job& job, const Arguments& arguments) {
  std::vector<Path> written(job.results.size());
  std::ranges::transform(job.results, written.begin(), &Result::path);
  std::ranges::for_each(written, format_of);
  if (!arguments.to.empty()) written.emplace_back(arguments.to);
  check_files(arguments.model, files_read(job), written);
}

}  // namespace

Job plan_job(const Model& model, const Arguments& arguments) {
  const Specs& inputs = model.inputs();
  const Specs& outputs = model.outputs();
  Job job{.model = model, .inputs = {}, .results = {}, .target = {}, .weights = {}, .csv = {}};
  ModelSelection selection;

  const bool exports = arguments.action == Action::export_model;
  if (arguments.inputs.empty() && !inputs.empty() && !exports) {
    fail<UsageError>("--input is needed. The model's inputs are: ", names_of(inputs), '.');
  }
  for (const auto& [name, path] : input_files(arguments, inputs)) {
    if (place_in(selection.inputs, name) < job.inputs.size()) fail<UsageError>("the input ", name, " is given twice.");
    job.inputs.push_back(path);
  }

  for (const std::string& name : arguments.exported_outputs) place_in(selection.outputs, key_of(outputs, name));
  const bool has_destination = arguments.action != Action::run || !arguments.outputs.empty();
  const auto destinations = has_destination ? arguments.outputs : std::vector<std::string>{"-"};
  for (const auto& [name, path] : named_files("--output", destinations, outputs, outputs, "output")) {
    job.results.push_back({Quantity::output, place_in(selection.outputs, name), path});
  }
  if (arguments.action == Action::grad) {
    const std::string name = arguments.of.empty() ? only_candidate(floating(outputs), "floating output", "--of OUTPUT")
                                                  : key_of(outputs, arguments.of);
    job.target = place_in(selection.outputs, name);
    if (!arguments.weights.empty()) job.weights = arguments.weights;
  }

  job.model = selected(model, selection);
  if (exports && !arguments.of.empty()) job.target = exported_target(job.model, arguments.of);
  if (job.target && !exports) add_derivatives(job, model, arguments);
  check_files_of(job, arguments);
  if (job.inputs.size() == job.model.inputs().size()) add_csv_settings(job, model, arguments);
  return job;
}

}  // namespace tapegrad::cli

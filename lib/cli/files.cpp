#include "cli/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>
#include <system_error>

#include "cli/failure.hpp"

namespace tapegrad::cli {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40;

/// What tells a file from every other, under any name, link or redirection.
struct Identity {
  dev_t device = 0;
  ino_t number = 0;
  bool is_pipe = false;
  /// Where it will be, if it does not exist yet.
  Path place = {};

  bool operator==(const Identity&) const = default;
};

/// "-" stands for the descriptor `stream`. A terminal, a socket and /dev/null have none: they spoil nothing.
std::optional<Identity> identity_of(const Path& path, int stream) {
  struct stat status{};
  if ((path == "-" ? fstat(stream, &status) : stat(path.c_str(), &status)) == 0) {
    if (S_ISCHR(status.st_mode) || S_ISSOCK(status.st_mode)) return {};
    return Identity{status.st_dev, status.st_ino, S_ISFIFO(status.st_mode)};
  }
  std::error_code ignored;
  Path place = fs::absolute(path, ignored);
  for (int links = 0; links < most_links && fs::is_symlink(place, ignored); ++links) {
    place = place.parent_path() / fs::read_symlink(place, ignored);
  }
  place = fs::weakly_canonical(place, ignored);
  return place.empty() ? std::nullopt : std::optional(Identity{.place = std::move(place)});
}

/// A SavedModel's graph and variables, or an ONNX file and the names that exporters give its external data.
std::vector<Path> files_of_model(const Path& model) {
  std::error_code ignored;
  const Path folder = fs::is_directory(model, ignored) ? model : model.parent_path();
  if (folder != model && model.filename() != "saved_model.pb") {
    return {model, model.string() + ".data", model.string() + "_data"};
  }
  std::vector<Path> files(fs::directory_iterator(folder / "variables", ignored), {});
  std::erase_if(files, [](const Path& file) { return file.stem() != "variables"; });
  files.push_back(folder / "saved_model.pb");
  return files;
}

bool is_standard_input(const Path& path) { return path == "-" || path == "/dev/stdin"; }

}  // namespace

std::string lowered(std::string word) {
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

std::string name_of_input(const Path& path) { return path == "-" ? "standard input" : path.string(); }

bool is_standard_output(const Path& path) { return path == "-" || path == "/dev/stdout"; }

bool is_stream(const Path& path) {
  std::error_code ignored;
  // A descriptor may lead to a file, if the shell redirects it.
  return is_standard_input(path) || is_standard_output(path) || path.parent_path() == "/dev/fd" ||
         fs::is_other(path, ignored);
}

Format format_of(const Path& path) {
  const std::string name = lowered(path.string());
  if (name.ends_with(".npy")) return Format::npy;
  if (name.ends_with(".csv") || (name.ends_with(".csv.gz") && path.extension() == ".gz") || is_stream(path)) {
    return Format::csv;
  }
  fail<UsageError>('"', path.string(), "\" is not named .npy, .csv or .csv.gz, so its format is unknown.",
                   " Rename it, or use - for CSV on standard input or output.");
}

void check_files(const Path& model, const std::vector<Path>& read, const std::vector<Path>& written) {
  for (const Path& path : read) format_of(path);
  if (std::ranges::count_if(read, is_standard_input) > 1)
    fail<UsageError>("only one file can be read from standard input.");
  if (std::ranges::count_if(written, is_standard_output) > 1) {
    fail<UsageError>("only one result can go to standard output. Name a file for each of the others.");
  }

  std::vector<Path> sources = files_of_model(model);
  sources.insert(sources.end(), read.begin(), read.end());
  std::vector<std::optional<Identity>> kept, results;
  kept.reserve(sources.size());
  for (const Path& path : sources) {
    const std::optional<Identity> file = identity_of(path, STDIN_FILENO);
    if (file && file->is_pipe && std::ranges::count(kept, file) > 0) {
      fail<UsageError>(name_of_input(path), " is a pipe, and cannot be read twice. Save it to a file first.");
    }
    kept.push_back(file);
  }
  for (const Path& path : written) {
    const std::optional<Identity> file = identity_of(path, STDOUT_FILENO);
    if (!file) continue;
    const std::string name = path == "-" ? "standard output" : path.string();
    if (std::ranges::count(results, file) > 0) {
      fail<UsageError>(name, " is the destination of two results. Give each its own file.");
    }
    if (const auto source = std::ranges::find(kept, file); source != kept.end()) {
      fail<UsageError>(name_of_input(sources[static_cast<std::size_t>(source - kept.begin())]),
                       " is to be read, and a result in ", name,
                       is_stream(path) ? " would be added to it." : " would replace it.", " Name another destination.");
    }
    results.push_back(file);
  }
}

}  // namespace tapegrad::cli

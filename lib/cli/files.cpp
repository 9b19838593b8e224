#include "cli/files.hpp"

#include <algorithm>
#include <cctype>
#include <string>
#include <system_error>

#include "cli/failure.hpp"

namespace tapegrad::cli {
namespace {

namespace fs = std::filesystem;

std::string lowered(std::string word) {
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

bool are_one_file(const Path& a, const Path& b) {
  if (is_stream(a) || is_stream(b)) return false;
  std::error_code ignored;
  if (fs::equivalent(a, b, ignored)) return true;
  // A destination need not exist yet.
  const Path resolved = fs::weakly_canonical(fs::absolute(a, ignored), ignored);
  return !resolved.empty() && resolved == fs::weakly_canonical(fs::absolute(b, ignored), ignored);
}

bool is_standard_input(const Path& path) { return path == "-" || path == "/dev/stdin"; }

}  // namespace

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

void check_files(const std::vector<Path>& read, const std::vector<Path>& written) {
  for (const Path& path : read) format_of(path);
  if (std::ranges::count_if(read, is_standard_input) > 1)
    fail<UsageError>("only one file can be read from standard input.");
  if (std::ranges::count_if(written, is_standard_output) > 1) {
    fail<UsageError>("only one result can go to standard output. Name a file for each of the others.");
  }
  for (auto path = written.begin(); path != written.end(); ++path) {
    format_of(*path);
    const auto is_same = [&](const Path& other) { return are_one_file(*path, other); };
    if (std::any_of(written.begin(), path, is_same)) {
      fail<UsageError>(path->string(), " is the destination of two results. Give each its own file.");
    }
    if (std::ranges::any_of(read, is_same)) {
      fail<UsageError>(path->string(), " is to be read, and a result would replace it. Name another destination.");
    }
  }
}

}  // namespace tapegrad::cli

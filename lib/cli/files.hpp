// What the name of a file says about it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tapegrad::cli {

using Path = std::filesystem::path;

enum class Format : std::uint8_t { csv, npy };

/// The format that the name gives, or CSV for a stream whose name gives none. Throws a `UsageError` otherwise.
Format format_of(const Path& path);

/// With its ASCII letters in lower case.
std::string lowered(std::string word);

/// What messages call a file that is read.
std::string name_of_input(const Path& path);

bool is_standard_output(const Path& path);

/// Whether it is "-", a pipe or a device, which is written directly and not replaced.
bool is_stream(const Path& path);

/// Throws a `UsageError` if a file to read has an unknown format, or if one of the files would spoil another, or the
/// model's.
void check_files(const Path& model, const std::vector<Path>& read, const std::vector<Path>& written);

}  // namespace tapegrad::cli

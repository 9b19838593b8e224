#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <tapegrad/io/csv.hpp>

namespace tapegrad::cli {

enum class Action : std::uint8_t { inspect, run, grad, export_model };

/// The command line as it was typed. A list holds the `[NAME=]FILE` of each use of its flag.
struct Arguments {
  Action action = Action::inspect;
  std::string model;
  std::string signature;
  std::optional<std::vector<std::string>> tags;
  bool use_float64 = false;

  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> gradients;
  std::vector<std::string> jacobians;
  std::vector<std::string> hessians;
  std::string of;
  std::string weights;

  /// Those of `export` alone.
  std::string to;
  std::vector<std::string> exported_outputs;
  std::vector<std::string> derivatives;
  std::optional<bool> batched;
  /// For every CSV that is read.
  io::CsvOptions csv;
  /// The `[NAME=]A,B` of each use of these flags.
  std::vector<std::string> use_columns;
  std::vector<std::string> skip_columns;

  std::optional<std::int64_t> batch_size;
  std::optional<int> threads;
  std::string device = "cpu";
};

std::vector<std::string> split_at_commas(const std::string& list);

/// A message of the library's, with "--skip-lines" for "the skip_lines option" and so on.
std::string with_flags_for_options(std::string message);

/// The arguments, or nothing once `--help` or `--version` has been answered. Throws a `UsageError`.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace tapegrad::cli

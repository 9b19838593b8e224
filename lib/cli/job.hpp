#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <tapegrad/import/model.hpp>

#include "cli/arguments.hpp"
#include "cli/files.hpp"
#include "cli/input_file.hpp"

namespace tapegrad::cli {

enum class Quantity : std::uint8_t { output, gradient, jacobian, hessian };

/// One array to compute, and where it goes.
struct Result {
  Quantity quantity;
  /// The place of the output in the job's model, or for a derivative that of the input.
  std::size_t place;
  Path path;
};

/// What `run`, `grad` or `export` is to do, with every name resolved.
struct Job {
  /// The part of the model that leads from the given inputs to the needed outputs.
  Model model;
  /// A file for each of its inputs. An export may have none.
  std::vector<Path> inputs;
  std::vector<Result> results;
  /// The place of the output to differentiate, if there is one.
  std::optional<std::size_t> target;
  std::optional<Path> weights;
  /// For the file of each input, and then for that of the weights.
  std::vector<CsvSettings> csv;
};

/// Matches the arguments with the model's inputs and outputs. Throws a `UsageError` where they do not fit.
Job plan_job(const Model& model, const Arguments& arguments);

}  // namespace tapegrad::cli

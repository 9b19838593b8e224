#include "cli/batches.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "cli/console.hpp"
#include "cli/destinations.hpp"
#include "cli/evaluation.hpp"
#include "cli/failure.hpp"
#include "cli/input_file.hpp"

namespace tapegrad::cli {
namespace {

constexpr std::int64_t all_rows = std::numeric_limits<std::int64_t>::max();
// A default batch is large enough to hide the cost of a call, and small enough for a layer to stay in the cache.
constexpr std::int64_t most_default_rows = 1024;
constexpr std::int64_t most_default_numbers = 1 << 17;

class Run {
 public:
  explicit Run(const Job& job)
      : job_(job),
        console_(std::ranges::any_of(job.results, is_standard_output, &Result::path)),
        destinations_(job.results) {
    for (std::size_t i = 0; i < job.inputs.size(); ++i) {
      const TensorSpec& input = job.model.inputs()[i];
      files_.emplace_back(job.inputs[i], input, "the input " + input.name, job.csv[i], console_);
    }
    if (job.weights) {
      const TensorSpec& output = job.model.outputs()[*job.target];
      files_.emplace_back(*job.weights, output, "the weights of " + output.name, job.csv.back(), console_);
    }
  }

  void complete(std::optional<std::int64_t> batch_size) {
    console_.progress().update(0, 0.0);
    const std::int64_t rows = batch_size.value_or(default_batch_size());
    const bool is_long = (batch_size || std::ranges::any_of(inputs(), &InputFile::is_csv)) && exceeds(rows);
    const std::string obstacle = is_long ? obstacle_to_splitting(rows) : "";
    if (batch_size && !obstacle.empty()) console_.note("--batch-size is ignored, because " + obstacle + '.');

    const std::int64_t done = is_long && obstacle.empty() ? work_in_batches(rows) : work_in_one_call();
    destinations_.commit();
    console_.progress().update(done, 1.0);
    console_.progress().finish();
  }

 private:
  /// The files without that of the weights, which is the last.
  std::span<InputFile> inputs() { return {files_.data(), job_.inputs.size()}; }

  std::int64_t default_batch_size() const {
    std::int64_t widest = 1;
    for (const InputFile& file : files_) widest = std::max(widest, file.row_size());
    return std::clamp<std::int64_t>(most_default_numbers / widest, 1, most_default_rows);
  }

  bool exceeds(std::int64_t rows) {
    return rows < all_rows &&
           std::ranges::any_of(inputs(), [&](InputFile& file) { return file.rows_left(rows + 1) > rows; });
  }

  bool agree_on_rows(std::span<InputFile> files, std::int64_t limit) {
    return std::ranges::all_of(files,
                               [&](InputFile& file) { return file.rows_left(limit) == files[0].rows_left(limit); });
  }

  /// Why the rows must stay together, or nothing.
  std::string obstacle_to_splitting(std::int64_t rows) {
    if (job_.model.is_stateful()) return "the model is stateful";
    for (const InputFile& file : files_) {
      if (!file.has_batch_axis()) return "the values in " + file.name() + " have no batch axis of free length";
    }
    if (!agree_on_rows(files_, rows)) return "the files differ in their numbers of rows";
    std::vector<Tensor> sample;
    sample.reserve(job_.inputs.size());
    for (std::size_t i = 0; i < job_.inputs.size(); ++i) {
      sample.push_back(files_[i].shaped(files_[i].peek(1), job_.model.inputs()[i].shape));
    }
    return job_.model.has_independent_rows(sample) ? "" : "the model's ops do not prove that its rows are independent";
  }

  Batch take_batch(std::int64_t rows) {
    Batch batch;
    for (std::size_t i = 0; i < job_.inputs.size(); ++i) {
      batch.inputs.push_back(files_[i].shaped(files_[i].take(rows), job_.model.inputs()[i].shape));
    }
    batch.weights = [this, weights = job_.weights ? files_.back().take(rows) : Tensor()](const Tensor& y) {
      if (!weights.defined()) return weights;
      const InputFile& file = files_.back();
      return file.converted(file.shaped(weights, std::vector(y.shape().begin(), y.shape().end())), y.dtype(), console_);
    };
    return batch;
  }

  /// "a.csv has 3 rows, b.csv has 4 rows" after `done` rows, looking no further ahead than `limit`.
  std::string row_counts(std::span<InputFile> files, std::int64_t done, std::int64_t limit) {
    std::string counts;
    for (InputFile& file : files) {
      if (!file.has_batch_axis()) continue;
      const std::int64_t left = file.rows_left(limit);
      counts += text(counts.empty() ? "" : ", ", file.name(), left == limit ? " has at least " : " has ",
                     counted(done + left, "row"));
    }
    return counts;
  }

  /// This and the next give the number of rows.
  std::int64_t work_in_batches(std::int64_t rows) {
    for (std::int64_t done = 0;;) {
      if (!agree_on_rows(files_, rows)) {
        fail<ShapeError>("each file needs a row for every example, but ", row_counts(files_, done, rows + 1), '.');
      }
      const std::int64_t count = files_[0].rows_left(rows);
      if (count == 0) return done;
      Batch batch = take_batch(count);
      batch.has_independent_rows = true;
      destinations_.append(evaluate(job_, batch, console_));
      done += count;
      console_.progress().update(done, files_[0].progress());
    }
  }

  std::int64_t work_in_one_call() {
    // Inputs may differ in length, as atoms and their pairs do, so only the model can tell that this is the fault.
    const std::string counts = agree_on_rows(inputs(), all_rows) ? "" : row_counts(inputs(), 0, all_rows);
    const std::int64_t done = job_.inputs.empty() ? 0 : files_[0].rows_left(all_rows);
    const Batch batch = take_batch(all_rows);
    try {
      destinations_.append(evaluate(job_, batch, console_));
    } catch (const ShapeError&) {
      if (!counts.empty()) console_.note(counts + '.');
      throw;
    }
    return done;
  }

  const Job& job_;
  Console console_;
  Destinations destinations_;
  std::vector<InputFile> files_;
};

}  // namespace

void carry_out(const Job& job, std::optional<std::int64_t> batch_size) { Run(job).complete(batch_size); }

}  // namespace tapegrad::cli

#pragma once

#include <optional>
#include <variant>
#include <vector>

#include <tapegrad/io/csv.hpp>
#include <tapegrad/io/npy.hpp>

#include "cli/job.hpp"

namespace tapegrad::cli {

/// The files of a job's results. None changes before `commit`, and neither an error nor a signal leaves a trace.
class Destinations {
 public:
  explicit Destinations(const std::vector<Result>& results);
  Destinations(const Destinations&) = delete;
  Destinations& operator=(const Destinations&) = delete;
  ~Destinations();

  /// Adds rows to each result.
  void append(const std::vector<Tensor>& batches);
  /// Puts the files in their places, once all of them are complete.
  void commit();

 private:
  using Writer = std::variant<io::CsvWriter, io::NpyWriter>;

  struct Destination {
    bool is_stream = false;
    std::optional<Writer> writer;
  };

  /// Leaves the clean-up to the destructor even if opening a file fails.
  Destinations() = default;

  template <class Use>
  static void with_writer(Destination& destination, Use use);
  void discard_files();

  std::vector<Destination> destinations_;
};

}  // namespace tapegrad::cli

#pragma once

#include <set>
#include <string>

#include <tapegrad/train/progress_bar.hpp>

namespace tapegrad::cli {

/// What a run tells its user on standard error: notes, and on a terminal a progress bar.
class Console {
 public:
  /// There is no bar if the results are printed on the terminal too.
  explicit Console(bool prints_results);

  /// Prints a line, unless it has done so before.
  void note(const std::string& message);
  /// The bar, which counts rows.
  ProgressBar& progress() { return progress_; }

 private:
  ProgressBar progress_;
  std::set<std::string> notes_;
};

}  // namespace tapegrad::cli

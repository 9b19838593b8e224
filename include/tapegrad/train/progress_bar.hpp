// A line on standard error that follows a long loop.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

namespace detail {
class ProgressDisplay;
}  // namespace detail

/// A named number for a progress bar to show, such as `{"loss", loss}`.
struct TAPEGRAD_API ProgressMetric {
  /// `number` is a C++ number, or a tensor or variable with one element.
  ProgressMetric(std::string_view label, const Operand& number);

  /// What stands before the number.
  std::string name;
  /// One element. On a GPU, it is read only when the bar is drawn.
  Tensor value;
};

/// Where a bar appears.
enum class ShowProgress : std::uint8_t {
  always,       ///< off a terminal, as a plain line each minute and one at the end
  on_terminal,  ///< and nowhere else
  never,
};

struct ProgressBarOptions {
  /// What stands before the bar.
  std::string label = {};
  /// The steps that were done before, as by a run that is now resumed. They count towards the total, not the rate.
  std::int64_t start = 0;
  /// What a step is called, in the singular.
  std::string unit = "step";
  /// Whether a metric shows as its mean over this bar's steps, or as its latest value.
  bool average = true;
  /// Whether it appears off a terminal, or at all.
  ShowProgress show = ShowProgress::always;
};

/// Shows the share of the work that is done, its rate, the time left and metrics. On a terminal it is redrawn ten times
/// a second at most. It serves one thread at a time.
class TAPEGRAD_API ProgressBar {
 public:
  /// `total` is the number of steps, if that is known.
  [[nodiscard]] explicit ProgressBar(std::optional<std::int64_t> total, const ProgressBarOptions& options = {});
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  /// Erases a bar that has not finished.
  ~ProgressBar();

  /// Counts one step, and finishes if it is the last.
  void advance(std::initializer_list<ProgressMetric> metrics = {});
  /// Sets the number of steps that are done. Without a total, `fraction` can say what share of the work they are.
  void update(std::int64_t done, std::optional<double> fraction = {});
  /// Leaves a last line with the time taken. Later calls do nothing.
  void finish();
  /// Erases the bar until the next step, so that something else can be printed.
  void clear();

 private:
  std::unique_ptr<detail::ProgressDisplay> display_;
};

}  // namespace tapegrad

#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>

namespace tapegrad::cli {

/// What a run tells its user on standard error: notes, and on a terminal a progress bar.
class Console {
 public:
  /// There is no bar if the results are printed on the terminal too.
  explicit Console(bool prints_results);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  /// Erases a bar that was not finished.
  ~Console();

  /// Prints a line, unless it has done so before.
  void note(const std::string& message);
  /// Redraws the bar, a few times a second at most. `fraction` is absent if the end is unknown.
  void show_progress(std::optional<double> fraction, const std::string& label);
  /// Leaves a full bar on the screen.
  void finish(const std::string& label);

 private:
  using Clock = std::chrono::steady_clock;

  void draw(std::optional<double> fraction, const std::string& label);
  void erase();

  bool has_bar_;
  std::optional<Clock::time_point> drawn_at_;
  std::set<std::string> notes_;
};

}  // namespace tapegrad::cli

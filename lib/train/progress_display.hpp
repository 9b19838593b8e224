// What a progress bar prints, apart from any clock or stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/train/progress_bar.hpp>

namespace tapegrad::detail {

/// The world as a progress bar sees it.
struct Screen {
  bool is_terminal;
  /// The width of the terminal, or 0 if it has none.
  std::function<std::size_t()> columns;
  /// The time since the bar was made.
  std::function<double()> seconds;
  std::function<void(const std::string&)> print;
};

/// A `ProgressBar` on any screen.
class ProgressDisplay {
 public:
  ProgressDisplay(std::optional<std::int64_t> total, ProgressBarOptions options, Screen screen);

  void advance(std::span<const ProgressMetric> metrics);
  void update(std::int64_t done, std::optional<double> fraction);
  void finish();
  void clear();

 private:
  struct Tally {
    std::string name;
    double sum = 0;
    double count = 0;
    Tensor sum_on_gpu = {};  // what `sum` lacks, if it is defined

    void add(const Tensor& number);
    double total() const { return sum_on_gpu.defined() ? sum + sum_on_gpu.item<double>() : sum; }
  };

  std::optional<double> share_of_total(std::int64_t done) const;
  void draw_if_due();
  std::string line(double seconds) const;

  std::optional<std::int64_t> total_;
  ProgressBarOptions options_;
  Screen screen_;
  std::int64_t done_;
  std::optional<double> fraction_;
  std::vector<Tally> tallies_;
  double next_draw_;
  bool visible_ = false;
  bool ended_;  // a bar that is not shown has ended from the start
};

}  // namespace tapegrad::detail

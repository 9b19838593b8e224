#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>

/// One line on standard output that follows a training loop. Off a terminal, only the finished line is printed.
class ProgressBar {
 public:
  ProgressBar(std::string label, std::int64_t steps) : label_(std::move(label)), steps_(steps) {}

  /// Counts one step. The bar shows the mean of the losses so far.
  void advance(double loss) {
    const std::int64_t filled_before = filled();
    ++done_;
    total_loss_ += loss;
    if (done_ == steps_ || (on_terminal_ && filled() != filled_before)) draw();
  }

 private:
  static constexpr int width = 30;

  std::int64_t filled() const { return done_ * width / steps_; }

  void draw() const {
    std::printf("%s%s [%-*s] loss %.4f%s", on_terminal_ ? "\r\033[K" : "", label_.c_str(), width,
                std::string(filled(), '=').c_str(), total_loss_ / done_, done_ == steps_ ? "\n" : "");
    std::fflush(stdout);
  }

  std::string label_;
  std::int64_t steps_;
  std::int64_t done_ = 0;
  double total_loss_ = 0;
  bool on_terminal_ = isatty(STDOUT_FILENO);
};

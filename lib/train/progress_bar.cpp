#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

#include <tapegrad/train/progress_bar.hpp>

#include "dispatch/interceptor.hpp"
#include "launch/copy.hpp"
#include "train/logged_number.hpp"
#include "train/progress_display.hpp"

namespace tapegrad {
namespace {

using Clock = std::chrono::steady_clock;

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

detail::Screen standard_error() {
  return {.is_terminal = isatty(STDERR_FILENO) != 0,
          .columns = terminal_columns,
          .seconds = [start = Clock::now()] { return std::chrono::duration<double>(Clock::now() - start).count(); },
          .print = [](const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }};
}

}  // namespace

ProgressMetric::ProgressMetric(std::string_view label, const Operand& number)
    : name(label),
      value(number.is_number() ? kernel::filled("ProgressMetric", {}, number.number(), float64, Device::cpu())
                               : number.tensor()) {
  detail::check_one_number("ProgressMetric", label, value);
}

ProgressBar::ProgressBar(std::optional<std::int64_t> total, const ProgressBarOptions& options)
    : display_(std::make_unique<detail::ProgressDisplay>(total, options, standard_error())) {}

ProgressBar::~ProgressBar() { clear(); }

void ProgressBar::advance(std::initializer_list<ProgressMetric> metrics) {
  if (detail::updates_allowed()) display_->advance(metrics);
}

void ProgressBar::update(std::int64_t done, std::optional<double> fraction) {
  if (detail::updates_allowed()) display_->update(done, fraction);
}

void ProgressBar::finish() { display_->finish(); }

void ProgressBar::clear() { display_->clear(); }

}  // namespace tapegrad

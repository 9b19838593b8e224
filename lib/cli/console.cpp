#include "cli/console.hpp"

#include <unistd.h>

#include <algorithm>
#include <iomanip>
#include <iostream>

#include "cli/failure.hpp"

namespace tapegrad::cli {
namespace {

constexpr const char* clear_line = "\r\033[K";
constexpr int bar_width = 30;
constexpr std::chrono::milliseconds redraw_interval(100);

std::string bar(double fraction) {
  const std::string filled(static_cast<std::size_t>(fraction * bar_width), '=');
  return text('[', std::left, std::setw(bar_width), filled, "] ", std::right, std::setw(3),
              static_cast<int>(fraction * 100), "% ");
}

}  // namespace

Console::Console(bool prints_results) : has_bar_(isatty(STDERR_FILENO) && !(prints_results && isatty(STDOUT_FILENO))) {}

Console::~Console() { erase(); }

void Console::note(const std::string& message) {
  if (!notes_.insert(message).second) return;
  erase();
  std::cerr << "tapegrad: note: " + message + '\n';
}

void Console::show_progress(std::optional<double> fraction, const std::string& label) {
  if (has_bar_ && (!drawn_at_ || Clock::now() - *drawn_at_ >= redraw_interval)) draw(fraction, label);
}

void Console::finish(const std::string& label) {
  if (!has_bar_) return;
  draw(1, label + '\n');
  drawn_at_.reset();
}

void Console::draw(std::optional<double> fraction, const std::string& label) {
  // With the cursor at the start, a warning from the library takes the bar's place.
  std::cerr << clear_line + (fraction ? bar(std::clamp(*fraction, 0.0, 1.0)) : "") + label + '\r';
  drawn_at_ = Clock::now();
}

void Console::erase() {
  if (drawn_at_) std::cerr << clear_line;
  drawn_at_.reset();
}

}  // namespace tapegrad::cli

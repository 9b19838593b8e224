#include "cli/console.hpp"

#include <unistd.h>

#include <iostream>
#include <optional>

namespace tapegrad::cli {

Console::Console(bool prints_results)
    : progress_(std::nullopt,
                {.unit = "row",
                 .show = prints_results && isatty(STDOUT_FILENO) ? ShowProgress::never : ShowProgress::on_terminal}) {}

void Console::note(const std::string& message) {
  if (!notes_.insert(message).second) return;
  progress_.clear();
  std::cerr << "tapegrad: note: " + message + '\n';
}

}  // namespace tapegrad::cli

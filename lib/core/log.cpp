#include "core/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>

#include <tapegrad/core/detail/log.hpp>

#include "core/process_locks.hpp"

namespace tapegrad::detail {
namespace {

std::shared_ptr<spdlog::logger> make_logger() {
  auto logger = std::make_shared<spdlog::logger>("tapegrad", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  logger->set_pattern("%n: %^%l%$: %v");
  logger->set_level(spdlog::level::warn);
  const char* name = std::getenv("TAPEGRAD_LOG");
  if (!name || *name == '\0') return logger;
  // spdlog reads a name that it does not know as "off".
  const auto level = spdlog::level::from_str(name);
  if (level != spdlog::level::off || std::string_view(name) == "off") {
    logger->set_level(level);
  } else {
    const std::string text =
        "TAPEGRAD_LOG is \"" + std::string(name) + "\", not one of debug, info, warn, error and off.";
    logger->log(spdlog::level::warn, spdlog::string_view_t(text));
  }
  return logger;
}

constinit bool has_registry = false;

// spdlog's registry is a static, and the program's statics may log after it is gone. This one ends before it.
const struct RegistryWatch {
  RegistryWatch() {
    spdlog::get("tapegrad");
    set(true);
  }
  RegistryWatch(const RegistryWatch&) = delete;
  RegistryWatch& operator=(const RegistryWatch&) = delete;
  ~RegistryWatch() { set(false); }

  static void set(bool is_there) {
    const std::scoped_lock lock(mutex_of(ProcessLock::log));
    has_registry = is_there;
  }
} registry_watch;

// A program may register a logger of this name itself, at any time, to send the messages elsewhere.
std::shared_ptr<spdlog::logger> logger() {
  if (!has_registry) return make_logger();
  if (auto registered = spdlog::get("tapegrad")) return registered;
  auto made = make_logger();
  spdlog::register_logger(made);
  return made;
}

// The lock covers the writing too, so that no fork copies spdlog's own locks while they are held.
void write(spdlog::level::level_enum level, std::string_view text) {
  const std::scoped_lock lock(mutex_of(ProcessLock::log));
  logger()->log(level, spdlog::string_view_t(text.data(), text.size()));
}

}  // namespace

void log_error(std::string_view text) { write(spdlog::level::err, text); }
void log_debug(std::string_view text) { write(spdlog::level::debug, text); }
void log_warning(std::string_view text) { write(spdlog::level::warn, text); }

}  // namespace tapegrad::detail

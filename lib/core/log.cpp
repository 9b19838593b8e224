#include "core/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>

#include <tapegrad/core/detail/log.hpp>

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
    logger->warn("TAPEGRAD_LOG is \"{}\", not one of debug, info, warn, error and off.", name);
  }
  return logger;
}

constinit std::mutex mutex;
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
    const std::scoped_lock lock(mutex);
    has_registry = is_there;
  }
} registry_watch;

// A program may register a logger of this name itself, at any time, to send the messages elsewhere.
std::shared_ptr<spdlog::logger> logger() {
  const std::scoped_lock lock(mutex);
  if (!has_registry) return make_logger();
  if (auto registered = spdlog::get("tapegrad")) return registered;
  auto made = make_logger();
  spdlog::register_logger(made);
  return made;
}

}  // namespace

void log_error(std::string_view text) { logger()->error("{}", text); }
void log_debug(std::string_view text) { logger()->debug("{}", text); }
void log_warning(std::string_view text) { logger()->warn("{}", text); }

}  // namespace tapegrad::detail

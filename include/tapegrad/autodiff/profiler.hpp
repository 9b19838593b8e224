#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include <tapegrad/core/export.hpp>
#include <tapegrad/dispatch/phase.hpp>

namespace tapegrad {

namespace detail {
class Observer;
struct Profile;
}  // namespace detail

struct ProfilerOptions {
  /// How many calls the trace keeps, from the first on, at about 120 bytes each. The table counts every call.
  std::size_t max_events = 250'000;
};

/// All calls of one op, or of one of its derivative rules.
struct ProfileRow {
  std::string op = {};
  OpPhase phase = OpPhase::value;
  std::int64_t calls = 0;
  /// Without the ops that it ran, which have their own rows. These add up to the time spent in ops.
  std::chrono::nanoseconds self_time = {};
  /// With the ops that it ran.
  std::chrono::nanoseconds total_time = {};
  /// The new memory that its results held. A view has none.
  std::int64_t bytes = 0;
};

/// Times each op and derivative rule that its thread runs, from its construction until `stop` or its destruction. Only
/// that thread may use it until it is stopped.
class TAPEGRAD_API Profiler {
 public:
  [[nodiscard]] Profiler();
  [[nodiscard]] explicit Profiler(ProfilerOptions options);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Ends the measuring, and keeps what was measured.
  void stop();

  /// The calls that have ended, the row with the most self time first.
  std::vector<ProfileRow> rows() const;

  /// Writes the calls as a timeline in Chrome's trace-event JSON, which Perfetto opens. After a `FileError`, `path` is
  /// as it was.
  void write_trace(const std::filesystem::path& path) const;

  /// How many calls came after the trace was full.
  std::int64_t dropped_events() const;

 private:
  std::unique_ptr<detail::Profile> profile_;
  std::unique_ptr<detail::Observer> observer_;
};

/// The rows as a table.
TAPEGRAD_API std::string to_string(const Profiler& profiler);

/// Prints `to_string(profiler)`.
TAPEGRAD_API std::ostream& operator<<(std::ostream& stream, const Profiler& profiler);

}  // namespace tapegrad

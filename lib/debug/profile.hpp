// What a profiler has measured.
#pragma once

#include <deque>
#include <optional>

#include <tapegrad/autodiff/profiler.hpp>
#include <tapegrad/core/shape.hpp>

namespace tapegrad::detail {

/// One call, on the timeline.
struct ProfileEvent {
  std::size_t row = 0;
  std::chrono::nanoseconds start = {};  // since the profiler was made
  std::chrono::nanoseconds duration = {};
  std::int64_t bytes = 0;
  Shape shape = {};  // of its first result, which it has if it has a dtype
  std::optional<DType> dtype = {};
  bool ended = false;
};
static_assert(sizeof(ProfileEvent) <= 120, "ProfilerOptions::max_events and the manual state this bound");

struct Profile {
  std::vector<ProfileRow> rows;
  std::deque<ProfileEvent> events;  // in the order in which they began
  std::int64_t dropped_events = 0;
};

/// Replaces the file at `path` with the events of `profile`, or fails and leaves it alone.
void write_trace_file(const Profile& profile, const std::filesystem::path& path);

}  // namespace tapegrad::detail

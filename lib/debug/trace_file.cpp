// A profile in Chrome's trace-event format.
#include "core/fail.hpp"
#include "debug/profile.hpp"
#include "io/atomic_file.hpp"
#include "io/escape.hpp"

namespace tapegrad::detail {
namespace {

// Exact to the nanosecond, so that rounding cannot make a call end after the call that encloses it.
std::string in_microseconds(std::chrono::nanoseconds time) {
  return message(time.count() / 1000, ".", std::to_string(1000 + time.count() % 1000).substr(1));
}

std::string json_of(const ProfileEvent& event, const ProfileRow& row) {
  const std::string_view phase = to_string(row.phase);
  const std::string name = row.phase == OpPhase::value ? escaped(row.op) : message(escaped(row.op), " ", phase);
  const std::string result = event.dtype ? message(R"(,"result":")", *event.dtype, event.shape, "\"") : "";
  return message(R"({"name":")", name, R"(","cat":")", phase, R"(","ph":"X","pid":1,"tid":1,"ts":)",
                 in_microseconds(event.start), R"(,"dur":)", in_microseconds(event.duration), R"(,"args":{"bytes":)",
                 event.bytes, result, "}}");
}

}  // namespace

void write_trace_file(const Profile& profile, const std::filesystem::path& path) {
  constexpr std::size_t piece_size = 1 << 16;
  AtomicFile file("write_trace", path);
  std::string piece = "{\"traceEvents\":[\n";
  piece += R"({"name":"process_name","ph":"M","pid":1,"tid":1,"args":{"name":"tapegrad"}})";
  for (const ProfileEvent& event : profile.events) {
    if (event.ended) piece += ",\n" + json_of(event, profile.rows[event.row]);
    if (piece.size() < piece_size) continue;
    file.write(piece);
    piece.clear();
  }
  file.write(message(piece, "\n", R"(],"displayTimeUnit":"ns","otherData":{"dropped_events":)", profile.dropped_events,
                     "}}\n"));
  file.commit();
}

}  // namespace tapegrad::detail

// A profile in Chrome's trace-event format.
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "autodiff/escape.hpp"
#include "autodiff/profile.hpp"
#include "core/fail.hpp"

namespace tapegrad::detail {
namespace {

namespace fs = std::filesystem;

// A file that is written under another name, and takes its own only once it is whole.
class PendingFile {
 public:
  explicit PendingFile(const fs::path& path) : path_(path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::exists(status) && !fs::is_regular_file(status)) refuse("it is a folder or a device, not a file");
    if (!path.has_filename()) refuse("it has no file name");
    // A link stays a link, to the new contents.
    destination_ = fs::weakly_canonical(path, error);
    if (error) refuse(error.message());

    static std::atomic<unsigned> count = 0;
    do {
      draft_ = destination_.parent_path() / message(".tapegrad-", getpid(), "-", count++, ".tmp");
      file_ = std::fopen(draft_.c_str(), "wbxe");
    } while (!file_ && errno == EEXIST);
    check(file_ != nullptr);
  }
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    if (file_) static_cast<void>(std::fclose(file_));
    std::error_code ignored;
    fs::remove(draft_, ignored);
  }

  void write(std::string_view text) { check(std::fwrite(text.data(), 1, text.size(), file_) == text.size()); }

  void commit() {
    check(std::fclose(std::exchange(file_, nullptr)) == 0);
    check(std::rename(draft_.c_str(), destination_.c_str()) == 0);
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    fail<FileError>("write_trace", "cannot write \"", path_.string(), "\": ", reason, ".");
  }
  void check(bool succeeded) const {
    if (!succeeded) refuse(std::generic_category().message(errno));
  }

  fs::path path_;
  fs::path destination_;
  fs::path draft_;
  std::FILE* file_ = nullptr;
};

// Whole nanoseconds, so that no rounding lets a call end after the one that it ran in.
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

void write_trace_file(const Profile& profile, const fs::path& path) {
  PendingFile file(path);
  file.write("{\"traceEvents\":[\n");
  file.write(R"({"name":"process_name","ph":"M","pid":1,"tid":1,"args":{"name":"tapegrad"}})");
  for (const ProfileEvent& event : profile.events) {
    if (event.ended) file.write(",\n" + json_of(event, profile.rows[event.row]));
  }
  file.write(
      message("\n", R"(],"displayTimeUnit":"ns","otherData":{"dropped_events":)", profile.dropped_events, "}}\n"));
  file.commit();
}

}  // namespace tapegrad::detail

#include "train/record_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <span>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "io/checksum.hpp"

namespace tapegrad::detail {
namespace {

std::string little_endian(std::unsigned_integral auto number) {
  std::string bytes;
  for (std::size_t i = 0; i < sizeof(number); ++i) bytes += static_cast<char>(number >> 8 * i);
  return bytes;
}

std::string with_checksum(std::string_view bytes) {
  return std::string(bytes) + little_endian(Checksum().add(std::as_bytes(std::span(bytes))).masked());
}

[[noreturn]] void refuse(std::string_view op, const std::filesystem::path& path, int error) {
  const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  fail<FileError>(op, path.string(), ": cannot be written: ", std::generic_category().message(error), ". ",
                  is_full ? "Free some space, or write elsewhere." : "Check its folder and the permissions.");
}

}  // namespace

std::string framed_record(std::string_view payload) {
  return with_checksum(little_endian(std::uint64_t{payload.size()})) + with_checksum(payload);
}

RecordFile::RecordFile(std::string_view op, std::filesystem::path path)
    : op_(op), path_(std::move(path)), descriptor_(open(path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) refuse(op_, path_, errno);
}

RecordFile::~RecordFile() { close(descriptor_); }

void RecordFile::append(std::string_view payload) {
  const std::string record = framed_record(payload);
  std::int64_t end = size_;
  for (std::string_view rest = record; !rest.empty();) {
    const ssize_t count = pwrite(descriptor_, rest.data(), rest.size(), end);
    if (count >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
      end += count;
    } else if (const int error = errno; error != EINTR) {
      // Should this fail too, the next record overwrites the torn one.
      [[maybe_unused]] const int status = ftruncate(descriptor_, size_);
      refuse(op_, path_, error);
    }
  }
  size_ = end;
}

}  // namespace tapegrad::detail

#include "io/byte_reader.hpp"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <limits>
#include <system_error>

#include "core/pool_cache.hpp"
#include "io/stated_size.hpp"

namespace tapegrad::detail {
namespace {

constexpr std::size_t buffer_size = std::size_t{1} << 16;

std::string last_system_error() { return std::generic_category().message(errno); }

bool begins_as_gzip(std::span<const std::byte> bytes) {
  // The length that begins a safetensors file may look like gzip's mark. Its ninth byte is one that gzip's never is.
  if (bytes.size() > 8 && bytes[8] == std::byte{'{'}) return false;
  return bytes.size() >= 2 && bytes[0] == std::byte{0x1f} && bytes[1] == std::byte{0x8b};
}

}  // namespace

/// Inflates gzip members, one after another, as `cat a.gz b.gz` leaves them.
class ByteReader::Inflater {
 public:
  explicit Inflater(const ByteReader& reader) : reader_(reader) {
    constexpr int gzip_framing = 16;
    check(inflateInit2(&stream_, MAX_WBITS + gzip_framing));
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  bool is_between_members() const { return between_members_; }

  /// Takes what it can from the front of `input`, fills the front of `output`, and drops both fronts.
  void advance(std::span<std::byte>& input, std::span<std::byte>& output) {
    if (between_members_) check(inflateReset(&stream_));
    const std::size_t room = std::min<std::size_t>(output.size(), std::numeric_limits<uInt>::max());
    stream_.next_in = reinterpret_cast<Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(room);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    check(status);
    between_members_ = status == Z_STREAM_END;
    input = input.last(stream_.avail_in);
    output = output.subspan(room - stream_.avail_out);
  }

 private:
  void check(int status) const {
    if (status == Z_OK || status == Z_STREAM_END) return;
    if (status == Z_MEM_ERROR) reader_.refuse<MemoryError>("there is no memory to inflate it.");
    reader_.refuse("the gzip data is corrupt (", stream_.msg ? stream_.msg : zError(status), "). Get a fresh copy.");
  }

  const ByteReader& reader_;
  z_stream stream_{};
  bool between_members_ = false;
};

void Bytes::Free::operator()(std::byte* memory) const { std::free(memory); }

bool Bytes::reserve(std::size_t capacity) {
  // Unlike a vector, realloc neither clears a large buffer nor copies it: it moves the pages.
  void* grown = std::realloc(data.get(), capacity);
  if (!grown) {
    pool::release_cached();
    grown = std::realloc(data.get(), capacity);
  }
  if (!grown) return false;
  static_cast<void>(data.release());
  data.reset(static_cast<std::byte*>(grown));
  return true;
}

void ByteReader::Close::operator()(std::FILE* file) const {
  if (file != stdin) static_cast<void>(std::fclose(file));
}

ByteReader::ByteReader(std::string_view op, const std::filesystem::path& path, Dash dash)
    : op_(op), path_(path.string()), buffer_(buffer_size) {
  const bool is_standard = dash == Dash::standard_stream && path == "-";
  if (is_standard) path_ = "standard input";
  file_.reset(is_standard ? stdin : std::fopen(path_.c_str(), "rbe"));
  if (!file_) refuse("cannot be opened: ", last_system_error(), ". Check the path.");
  if (struct stat status{}; fstat(fileno(file_.get()), &status) == 0 && S_ISREG(status.st_mode)) {
    stored_size_ = static_cast<std::size_t>(status.st_size);
  }
  if (has_input() && begins_as_gzip(input_)) inflater_ = std::make_unique<Inflater>(*this);
}

ByteReader::~ByteReader() = default;

std::size_t ByteReader::read(std::span<std::byte> destination) {
  return inflater_ ? read_gzipped(destination) : read_plain(destination);
}

Bytes ByteReader::read_up_to(std::size_t limit) {
  Bytes bytes;
  std::size_t capacity = 0;
  while (bytes.size == capacity && capacity < limit) {
    capacity += std::min(std::max(capacity, buffer_size), limit - capacity);
    if (!bytes.reserve(capacity)) refuse<MemoryError>("cannot allocate ", capacity, " bytes for its contents.");
    bytes.size += read({bytes.data.get() + bytes.size, capacity - bytes.size});
  }
  return bytes;
}

Bytes ByteReader::read_array(const Shape& shape, std::int64_t element_size) {
  const auto stated = stated_size(shape, element_size);
  if (!stated) refuse("the header gives the shape ", shape, ", whose size overflows a 64-bit count. Get a fresh copy.");
  const auto size = static_cast<std::size_t>(*stated);
  Bytes data = read_up_to(size);
  if (data.size < size) {
    refuse("the data is truncated: the shape ", shape, " needs ", size, " bytes, but only ", data.size,
           " follow the header. Get a fresh copy.");
  }
  if (std::array<std::byte, 1> extra{}; read(extra) > 0) {
    refuse("trailing bytes follow the ", size, " that the shape ", shape, " needs. Get a fresh copy.");
  }
  return data;
}

std::optional<std::size_t> ByteReader::size() const {
  if (stored_size_ == 0 || inflater_) return {};
  return stored_size_;
}

std::optional<double> ByteReader::progress() const {
  if (stored_size_ == 0) return {};
  return std::min(static_cast<double>(stored_read_ - input_.size()) / static_cast<double>(stored_size_), 1.0);
}

std::size_t ByteReader::read_file(std::span<std::byte> destination) {
  const std::size_t count = std::fread(destination.data(), 1, destination.size(), file_.get());
  if (std::ferror(file_.get()) != 0) refuse("cannot be read: ", last_system_error(), ". Check the path.");
  stored_read_ += count;
  return count;
}

bool ByteReader::has_input() {
  if (input_.empty()) input_ = std::span(buffer_).first(read_file(buffer_));
  return !input_.empty();
}

std::size_t ByteReader::read_plain(std::span<std::byte> destination) {
  const std::size_t buffered = std::min(input_.size(), destination.size());
  std::copy_n(input_.begin(), buffered, destination.begin());
  input_ = input_.subspan(buffered);
  return buffered == destination.size() ? buffered : buffered + read_file(destination.subspan(buffered));
}

std::size_t ByteReader::read_gzipped(std::span<std::byte> destination) {
  std::span<std::byte> unfilled = destination;
  while (!unfilled.empty() && has_input()) inflater_->advance(input_, unfilled);
  if (!unfilled.empty() && !inflater_->is_between_members()) refuse("the gzip data is truncated. Get a fresh copy.");
  return destination.size() - unfilled.size();
}

}  // namespace tapegrad::detail

// Numbers are checksummed as they are stored. Strings and variants have lengths among their bytes, which are stored as
// varints but checksummed at a fixed width.
#include "import/tensorflow/checkpoint/stored_checksum.hpp"

#include <algorithm>

#include "io/checksum.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

class Stream {
 public:
  Stream(const File& shard, const BundleEntry& entry)
      : shard_(shard), offset_(entry.offset), left_(entry.size), buffer_(std::min<std::uint64_t>(left_, 1 << 18)) {}

  std::uint64_t left() const { return left_; }

  // At least one byte and at most `count`. Some must be left.
  std::span<const std::byte> take(std::uint64_t count) {
    if (ready_.empty()) {
      ready_ = std::span(buffer_).first(std::min<std::uint64_t>(left_, buffer_.size()));
      shard_.read(offset_, ready_);
      offset_ += ready_.size();
    }
    const std::span<const std::byte> taken = ready_.first(std::min<std::uint64_t>(count, ready_.size()));
    ready_ = ready_.subspan(taken.size());
    left_ -= taken.size();
    return taken;
  }

  // A length, unless it is more than what follows.
  std::optional<std::uint64_t> take_length() {
    std::uint64_t length = 0;
    for (int shift = 0; shift < 64 && left_ > 0; shift += 7) {
      const auto byte = std::to_integer<std::uint64_t>(take(1)[0]);
      length |= (byte & 0x7F) << shift;
      if (byte < 0x80) return length <= left_ ? std::optional(length) : std::nullopt;
    }
    return std::nullopt;
  }

  void add_to(detail::Checksum& checksum, std::uint64_t count) {
    for (const std::uint64_t end = left_ - std::min(count, left_); left_ > end;) checksum.add(take(left_ - end));
  }

 private:
  const File& shard_;
  std::uint64_t offset_;
  std::uint64_t left_;
  std::vector<std::byte> buffer_;
  std::span<std::byte> ready_;
};

}  // namespace

bool has_stated_checksum(const File& shard, const BundleEntry& entry) {
  Stream stream(shard, entry);
  detail::Checksum checksum;
  const bool is_variant = entry.type == ElementType::variant;
  if (is_variant || entry.type == ElementType::string) {
    for (std::int64_t i = 0; i < entry.element_count; ++i) {
      const std::optional<std::uint64_t> length = stream.take_length();
      if (!length) return false;
      checksum.add(std::as_bytes(std::span(&*length, 1)).first(is_variant || *length > UINT32_MAX ? 8 : 4));
      // A variant and a checksum of its own follow each length. Strings all come after the last.
      if (is_variant) stream.add_to(checksum, *length + sizeof(std::uint32_t));
    }
  }
  stream.add_to(checksum, stream.left());
  return checksum.masked() == entry.checksum;
}

}  // namespace tapegrad::importer::tensorflow

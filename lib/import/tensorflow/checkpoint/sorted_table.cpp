// The file is blocks of entries, then a block that lists them, then a footer that says where that one is.
#include "import/tensorflow/checkpoint/sorted_table.hpp"

#include <cstring>
#include <deque>
#include <optional>

#include <protozero/varint.hpp>

#include "core/fail.hpp"
#include "import/tensorflow/checkpoint/snappy.hpp"
#include "io/checksum.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

// Of the file, and of its keys once their shared prefixes are written out.
constexpr std::uint64_t size_limit = 256 << 20;

constexpr std::size_t footer_size = 48;
constexpr std::string_view magic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";

std::uint64_t take_number(std::string_view& bytes) {
  const char* next = bytes.data();
  const std::uint64_t number = protozero::decode_varint(&next, next + bytes.size());
  bytes.remove_prefix(static_cast<std::size_t>(next - bytes.data()));
  return number;
}

std::string_view take(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) throw protozero::end_of_buffer_exception();
  const std::string_view first = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return first;
}

std::uint32_t as_word(std::string_view four_bytes) {
  std::uint32_t word = 0;
  std::memcpy(&word, four_bytes.data(), sizeof word);
  return word;
}

class Table {
 public:
  explicit Table(const File& file) : path_(file.path()), bytes_(file.contents(size_limit)) {
    if (bytes_.size() < footer_size || !bytes_.ends_with(magic)) {
      fail<FileError>(path_, "the file is truncated, or is no checkpoint index: its ", bytes_.size(),
                      " bytes do not end with the format's mark. Get a fresh copy.");
    }
  }

  void read(const auto& visit) {
    std::string_view footer = std::string_view(bytes_).substr(bytes_.size() - footer_size);
    take_block(footer);  // of filters, which checkpoints do without
    std::uint64_t unread = 0;
    std::optional<std::string> previous;
    for_each_entry(take_block(footer), [&](const std::string& /*last_key*/, std::string_view place) {
      std::string_view extent = place;
      const std::uint64_t offset = take_number(extent);
      if (offset < unread) refuse("its blocks overlap");
      unread = offset + take_number(extent);
      for_each_entry(take_block(place), [&](const std::string& key, std::string_view value) {
        if (previous && key <= *previous) refuse("its keys are out of order");
        previous = key;
        visit(key, value);
      });
    });
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    fail<FileError>(path_, "the file is damaged: ", fault, ". Get a fresh copy.");
  }

 private:
  // The block whose offset and size come next in `place`. A byte for its compression and a checksum follow it.
  std::string_view take_block(std::string_view& place) {
    const std::uint64_t offset = take_number(place);
    std::string_view rest = bytes_;
    take(rest, offset);
    const std::string_view block = take(rest, take_number(place));
    const char compression = take(rest, 1)[0];
    if (detail::Checksum().add(std::as_bytes(std::span(block.data(), block.size() + 1))).masked() !=
        as_word(take(rest, 4))) {
      refuse(detail::message("the checksum of the block at offset ", offset, " does not match"));
    }
    if (compression == 0) return block;
    std::optional<std::string> plain = uncompress_snappy(block, size_limit - uncompressed_bytes_);
    if (compression != 1 || !plain) refuse("a block cannot be uncompressed within the limit on its size");
    uncompressed_bytes_ += plain->size();
    return uncompressed_.emplace_back(*std::move(plain));
  }

  void for_each_entry(std::string_view block, const auto& visit) {
    // A block ends with a counted list of offsets, which only a binary search needs.
    if (block.size() < 4) refuse("a block is too short");
    const std::uint64_t list_size = 4 * (std::uint64_t{as_word(block.substr(block.size() - 4))} + 1);
    if (list_size > block.size()) refuse("a block is too short");
    block.remove_suffix(list_size);

    for (std::string key; !block.empty();) {
      const std::uint64_t shared = take_number(block);
      const std::uint64_t own = take_number(block);
      const std::uint64_t value_size = take_number(block);
      if (shared > key.size()) refuse("a key shares more with the one before than that has");
      key.resize(shared);
      key += take(block, own);
      key_bytes_ += key.size();
      if (key_bytes_ > size_limit) fail<FileError>(path_, "its keys pass the limit of ", size_limit, " bytes.");
      visit(key, take(block, value_size));
    }
  }

  std::string path_;
  std::string bytes_;
  std::deque<std::string> uncompressed_;
  std::uint64_t uncompressed_bytes_ = 0;
  std::uint64_t key_bytes_ = 0;
};

}  // namespace

void read_sorted_table(const File& file, const std::function<void(const std::string&, std::string_view)>& visit) {
  Table table(file);
  try {
    table.read(visit);
  } catch (const protozero::exception&) {
    table.refuse("an entry or a block cannot be parsed");
  }
}

}  // namespace tapegrad::importer::tensorflow

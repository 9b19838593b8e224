#include "import/tensorflow/checkpoint/bundle_index.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "import/tensorflow/checkpoint/sorted_table.hpp"
#include "import/tensorflow/wire.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

constexpr std::size_t slice_limit = 1 << 14;
constexpr std::size_t key_limit = 1 << 12;

[[noreturn]] void refuse(const std::string& path, std::string_view key, std::string_view fault) {
  fail<FileError>(path, "the file is damaged: ", variable_of(key), " ", fault, ". Save the model again.");
}

// The count of shards in a `BundleHeaderProto`.
std::int64_t parse_header(const std::string& path, const Message& header) {
  enum : std::uint8_t { num_shards = 1, endianness = 2, version = 3, min_consumer = 2 };
  if (header.integer(endianness) != 0) {
    fail<FileError>(path, "the variables are big-endian, which is not supported. Load the model in TensorFlow on a ",
                    "little-endian machine and save it there.");
  }
  if (const std::int64_t needed = header.message(version).integer(min_consumer); needed > 1) {
    fail<FileError>(path, "it needs version ", needed, " of the checkpoint format, but only version 1 is known.");
  }
  return header.integer(num_shards);
}

// A `BundleEntryProto`.
BundleEntry parse_entry(const std::string& path, const std::string& key, const Message& message) {
  enum : std::uint8_t { dtype = 1, shape = 2, shard_id = 3, offset = 4, size = 5, crc32c = 6, slices = 7 };
  BundleEntry entry;
  entry.type = element_type_of(message.integer(dtype));
  entry.shard = message.integer(shard_id);
  entry.offset = static_cast<std::uint64_t>(message.integer(offset));
  entry.size = static_cast<std::uint64_t>(message.integer(size));
  entry.checksum = message.fixed(crc32c);

  const PartialShape lengths = parse_shape(message.bytes(shape));
  if (!lengths) refuse(path, key, "has no shape");
  const auto element_size = static_cast<std::int64_t>(stored_size(entry.type));
  std::int64_t bytes = std::max<std::int64_t>(element_size, 1);
  for (const std::int64_t length : *lengths) {
    if (length < 0 || (length > 0 && __builtin_mul_overflow(bytes, length, &bytes))) {
      refuse(path, key, "has a shape that no tensor can have");
    }
    entry.element_count *= length;
  }
  if (lengths->size() <= max_rank) entry.shape = Shape(*lengths);

  const std::vector<std::string_view> parts = message.all_bytes(slices);
  if (parts.size() > slice_limit) {
    fail<FileError>(path, variable_of(key), " has ", parts.size(), " slices, but the limit is ", slice_limit, ".");
  }
  for (const std::string_view part : parts) {
    std::optional<Slice> slice = entry.shape ? parse_slice(part, key, *entry.shape) : std::nullopt;
    if (!slice) refuse(path, key, "has a slice that does not fit its shape");
    entry.slices.push_back(std::move(*slice));
  }
  const auto needed = static_cast<std::uint64_t>(entry.element_count * element_size);
  if (parts.empty() && element_size > 0 && entry.size != needed) {
    refuse(path, key, detail::message("has ", entry.size, " bytes, but its shape needs ", needed));
  }
  return entry;
}

}  // namespace

BundleIndex::BundleIndex(const File& file) : path(file.path()) {
  bool has_header = false;
  read_sorted_table(file, [&](const std::string& key, std::string_view value) {
    if (key.empty()) {
      shard_count = parse_header(path, Message(value));
      has_header = true;
      return;
    }
    if (!has_header) fail<FileError>(path, "the file is damaged: it has no header. Save the model again.");
    if (key.size() > key_limit)
      fail<FileError>(path, "a key has ", key.size(), " bytes, but the limit is ", key_limit, ".");
    BundleEntry entry = parse_entry(path, key, Message(value));
    if (entry.slices.empty() && (entry.shard < 0 || entry.shard >= shard_count)) {
      refuse(path, key, detail::message("is in shard ", entry.shard, " of ", shard_count));
    }
    // The keys of slices sort first, so they are all known by now.
    std::set<std::string_view> listed;
    for (const Slice& slice : entry.slices) {
      if (!listed.insert(slice.key).second) refuse(path, key, "lists a slice twice");
      const auto found = entries.find(slice.key);
      if (found == entries.end()) refuse(path, key, "lacks one of its slices");
      const BundleEntry& stored = found->second;
      if (stored.type != entry.type || stored.shape != slice.box.shape || !stored.slices.empty()) {
        refuse(path, key, "has a slice of another type or shape than it lists");
      }
    }
    entries.emplace_hint(entries.end(), key, std::move(entry));
  });
}

std::string variable_of(std::string_view key) {
  if (key.starts_with('\0')) key = key.substr(1, key.find('\0', 1) - 1);
  std::string name(key);
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, '?');
  return '"' + name + '"';
}

}  // namespace tapegrad::importer::tensorflow

#include "import/tensorflow/checkpoint/bundle.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "core/fail.hpp"
#include "import/files/stored_elements.hpp"
#include "import/tensorflow/checkpoint/bundle_index.hpp"
#include "import/tensorflow/checkpoint/stored_checksum.hpp"
#include "io/checksum.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;
using KeyedEntry = std::pair<const std::string, BundleEntry>;

std::string five_digits(std::int64_t number) {
  const std::string digits = std::to_string(number);
  return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
}

[[noreturn]] void refuse_checksum(const File& shard, std::string_view key) {
  fail<FileError>(shard.path(), "the checksum of ", variable_of(key),
                  " does not match: the file is damaged, or belongs to another save. Get a fresh copy.");
}

}  // namespace

struct Bundle::State {
  explicit State(const std::filesystem::path& model_folder)
      : folder(model_folder), index(File(model_folder, "variables/variables.index")) {}

  // One is open at a time, as there may be more shards than a process may have files.
  const File& shard(std::int64_t number) {
    if (open_shard && open_number == number) return *open_shard;
    const std::string name =
        "variables/variables.data-" + five_digits(number) + "-of-" + five_digits(index.shard_count);
    std::error_code error;
    if (symlink_status(folder / name, error).type() == std::filesystem::file_type::not_found) {
      fail<FileError>((folder / name).string(), "this shard of the variables is missing; the index lists ",
                      index.shard_count, ". Copy the model's whole folder.");
    }
    open_number = number;
    return open_shard.emplace(folder, name);
  }

  void read(const KeyedEntry& stored, std::span<std::byte> destination) {
    const auto& [key, entry] = stored;
    const File& file = shard(entry.shard);
    file.read(entry.offset, destination);
    if (detail::Checksum().add(destination).masked() != entry.checksum) refuse_checksum(file, key);
    verified.insert(&stored);
  }

  std::filesystem::path folder;
  BundleIndex index;
  std::vector<const KeyedEntry*> in_file_order;
  std::set<const KeyedEntry*> verified;
  std::optional<File> open_shard;
  std::int64_t open_number = 0;
};

Bundle::Bundle(const std::filesystem::path& model_folder) : state_(std::make_unique<State>(model_folder)) {
  for (const KeyedEntry& stored : state_->index.entries) {
    if (stored.second.slices.empty()) state_->in_file_order.push_back(&stored);
  }
  std::ranges::sort(state_->in_file_order, {}, [](const KeyedEntry* stored) {
    return std::tuple(stored->second.shard, stored->second.offset, stored->second.size);
  });
  // As no two entries share bytes, the files' lengths bound what their tensors take.
  const BundleEntry* previous = nullptr;
  for (const KeyedEntry* stored : state_->in_file_order) {
    const BundleEntry& entry = stored->second;
    state_->shard(entry.shard).check_holds(entry.offset, entry.size);
    if (previous != nullptr && previous->shard == entry.shard && previous->offset + previous->size > entry.offset) {
      fail<FileError>(state_->index.path, "the file is damaged: ", variable_of(stored->first),
                      " shares bytes with another variable. Save the model again.");
    }
    previous = &entry;
  }
}

Bundle::~Bundle() = default;

bool Bundle::has(std::string_view key) const { return state_->index.entries.contains(key); }

Value Bundle::read(std::string_view key, std::string_view part) {
  const BundleIndex& index = state_->index;
  const auto refuse = [&](const auto&... fault) { fail<FileError>(index.path, variable_of(key), " ", fault...); };
  const auto found = index.entries.find(key);
  if (found == index.entries.end()) refuse("is not among its variables. Is it from the same save as the graph?");
  const BundleEntry& entry = found->second;
  if (!dtype_for(entry.type)) refuse("has elements of type ", name_of(entry.type), ", which no tensor can hold.");
  if (!entry.shape) refuse("has more axes than the ", max_rank, " that a tensor can have.");
  const std::optional<Box> wanted = parse_part(part, *entry.shape);
  if (!wanted) refuse("has the shape ", *entry.shape, ", of which \"", part, "\" is no part. Save the model again.");

  const std::vector<Slice> unsliced{{Box::whole(*entry.shape), std::string(key)}};
  std::vector<const Slice*> sources;
  std::vector<Box> pieces;
  for (const Slice& slice : entry.slices.empty() ? unsliced : entry.slices) {
    if (const std::optional<Box> piece = overlap(slice.box, *wanted)) {
      sources.push_back(&slice);
      pieces.push_back(*piece);
    }
  }
  if (!tiles(pieces, *wanted)) refuse("has slices that overlap or leave a gap. Save the model again.");

  return decode_elements(entry.type, wanted->shape, [&](std::span<std::byte> destination) {
    std::vector<std::byte> buffer;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const KeyedEntry& stored = *index.entries.find(sources[i]->key);
      if (sources[i]->box == *wanted) return state_->read(stored, destination);
      buffer.resize(stored.second.size);
      state_->read(stored, buffer);
      copy_box(pieces[i], sources[i]->box, buffer.data(), *wanted, destination.data(), stored_size(entry.type));
    }
  });
}

void Bundle::verify_rest() {
  for (const KeyedEntry* stored : state_->in_file_order) {
    if (state_->verified.contains(stored)) continue;
    const File& shard = state_->shard(stored->second.shard);
    if (!has_stated_checksum(shard, stored->second)) refuse_checksum(shard, stored->first);
    state_->verified.insert(stored);
  }
}

}  // namespace tapegrad::importer::tensorflow

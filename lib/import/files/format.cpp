#include "import/files/format.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include <protozero/varint.hpp>

namespace tapegrad::importer {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t npos = std::string_view::npos;
constexpr std::uint64_t enough = 65'536;

// As many of `count` bytes from `offset` on as the file has.
std::string bytes_at(const File& file, std::uint64_t offset, std::uint64_t count) {
  std::string bytes(std::min(count, file.size() - offset), '\0');
  file.read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string last_bytes(const File& file, std::uint64_t count) {
  return bytes_at(file, file.size() - std::min(count, file.size()), count);
}

bool has_at(std::string_view bytes, std::size_t offset, std::string_view text) {
  return offset <= bytes.size() && bytes.substr(offset).starts_with(text);
}

// Zero past the end.
template <class Integer>
Integer integer_at(std::string_view bytes, std::size_t offset) {
  Integer value = 0;
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

// The signature is at the start, or follows a user block of 512 bytes, 1024, 2048 and so on.
bool is_hdf5(const File& file) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  for (std::uint64_t offset = 0; offset < file.size(); offset = std::max<std::uint64_t>(512, 2 * offset)) {
    if (bytes_at(file, offset, signature.size()) == signature) return true;
  }
  return false;
}

// The first member's name, which a file that is cut short still has, and those in the last part of the directory.
std::vector<std::string_view> zip_members(std::string_view start, std::string_view end) {
  std::vector<std::string_view> names;
  const auto add = [&](std::string_view header, std::size_t length_offset, std::size_t name_offset) {
    if (header.size() > name_offset) {
      names.push_back(header.substr(name_offset, integer_at<std::uint16_t>(header, length_offset)));
    }
  };
  add(start, 26, 30);
  for (std::size_t at = end.find("PK\1\2"); at != npos; at = end.find("PK\1\2", at + 1)) add(end.substr(at), 28, 46);
  return names;
}

Format format_of_zip(const std::vector<std::string_view>& members) {
  const auto has = [&](std::string_view name) { return std::ranges::count(members, name) != 0; };
  const auto has_ending = [&](std::string_view ending) {
    return std::ranges::any_of(members, [&](std::string_view name) { return name.ends_with(ending); });
  };
  if (has("config.json") || has("metadata.json") || has("model.weights.h5")) return Format::keras_archive;
  // Each of PyTorch's kinds also has the members by which the next is known.
  if (has_ending("/archive_format") || has("serialized_exported_program.json")) return Format::torch_export;
  if (has_ending("/constants.pkl")) return Format::torchscript;
  return has_ending("/data.pkl") ? Format::torch_save : Format::archive;
}

// Steps over the tag and the length of a protobuf field, if `bytes` start with that tag.
bool enter_field(std::string_view& bytes, char tag, std::uint64_t& length) {
  if (!bytes.starts_with(tag)) return false;
  const char* at = bytes.data() + 1;
  try {
    length = protozero::decode_varint(&at, bytes.data() + bytes.size());
  } catch (const protozero::exception&) {
    return false;
  }
  bytes.remove_prefix(static_cast<std::size_t>(at - bytes.data()));
  return true;
}

// Protobuf's formats have no magic number, but their writers put the fields in the order of their numbers.
Format format_of_protobuf(std::string_view bytes) {
  constexpr char first_field = '\x0a';
  constexpr char second_field = '\x12';
  std::uint64_t length = 0;

  // A SavedModel has a version of 1 and then its graphs. ONNX has its IR version and then any of several fields.
  const int version = bytes.size() > 2 && bytes[0] == '\x08' ? bytes[1] : 0;
  if (version != 0) bytes.remove_prefix(2);
  if (std::string_view rest = bytes; (version == 0 || version == 1) && enter_field(rest, second_field, length) &&
                                     (rest.starts_with(first_field) || rest.starts_with(second_field))) {
    return Format::saved_model;
  }
  if (version != 0) {
    const bool is_onnx = version > 0 && version < 64 && "\x12\x1a\x22\x28\x32\x3a\x42"sv.find(bytes[0]) != npos;
    return is_onnx ? Format::onnx : Format::unknown;
  }

  // A GraphDef starts with a node: its name, and the name of its op. A MetaGraphDef has a list of ops in that place.
  if (!enter_field(bytes, first_field, length)) return Format::unknown;
  const bool is_named = enter_field(bytes, first_field, length);
  if (is_named) bytes.remove_prefix(std::min<std::uint64_t>(length, bytes.size()));
  if (!enter_field(bytes, second_field, length) || bytes.empty()) return Format::unknown;
  if (bytes[0] == first_field) return Format::meta_graph;
  return is_named && bytes[0] >= 'A' && bytes[0] <= 'z' ? Format::frozen_graph : Format::unknown;
}

Format format_of_text(std::string_view text) {
  while (!text.empty() && " \t\r\n#"sv.find(text[0]) != npos) {
    text.remove_prefix(text[0] == '#' ? std::min(text.find('\n'), text.size()) : 1);
  }
  if (text.starts_with('{')) return text.find("\"class_name\"") != npos ? Format::keras_json : Format::unknown;
  const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
  if (!has_at(text, end, " {") && !has_at(text, end, "{") && !has_at(text, end, ":")) return Format::unknown;
  const std::string_view field = text.substr(0, end);
  if (field == "node") return Format::text_graph;
  if (field == "saved_model_schema_version" || field == "meta_graphs") return Format::text_saved_model;
  if (field == "meta_info_def") return Format::meta_graph;
  return field == "model_checkpoint_path" ? Format::checkpoint : Format::unknown;
}

}  // namespace

Format format_of(const File& file) {
  const std::string start = bytes_at(file, 0, enough);
  // This comes first, as the HDF5 file in a Keras archive may happen to lie where a user block could end.
  if (start.starts_with("PK\3\4")) return format_of_zip(zip_members(start, last_bytes(file, enough)));
  if (is_hdf5(file)) return Format::hdf5;
  if (has_at(start, 4, "TFL3")) return Format::tflite;
  if (has_at(start, 8, "{") && integer_at<std::uint64_t>(start, 0) <= file.size()) return Format::safetensors;
  if (const Format format = format_of_protobuf(start); format != Format::unknown) return format;

  constexpr std::string_view early_torch_magic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) {
    return start.find(early_torch_magic) < 16 ? Format::torch_save : Format::pickle;
  }
  constexpr std::string_view sorted_table_magic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
  if (last_bytes(file, sorted_table_magic.size()) == sorted_table_magic) return Format::checkpoint;
  if (start.starts_with("\x1f\x8b") || has_at(start, 257, "ustar")) return Format::archive;
  return format_of_text(start);
}

}  // namespace tapegrad::importer

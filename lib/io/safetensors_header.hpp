// The JSON that says which tensors a safetensors file holds.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/byte_reader.hpp"
#include "io/stored_type.hpp"

namespace tapegrad::detail {

/// The format's own limit, in bytes.
inline constexpr std::size_t longest_safetensors_header = 100'000'000;

struct SafetensorsEntry {
  std::string name;
  StoredType type;
  Shape shape;
  /// Where its bytes are, counted from the end of the header.
  std::uint64_t begin;
  std::uint64_t end;
};

struct SafetensorsHeader {
  /// In the order of their bytes, which follow one another from 0 without a gap.
  std::vector<SafetensorsEntry> entries;
  std::map<std::string, std::string> metadata;
};

/// Checks every rule that needs no more than `text`. Faults are reported through `file`.
SafetensorsHeader parse_safetensors_header(const ByteReader& file, std::string_view text);

/// The text of `header`, metadata first, padded to a multiple of 8 bytes. Errors name `op`.
std::string format_safetensors_header(std::string_view op, const SafetensorsHeader& header);

/// `text` as a JSON string, cut short if it is long, for messages.
std::string in_quotes(std::string_view text);

}  // namespace tapegrad::detail

#include "fuzz/wire.hpp"

#include <algorithm>
#include <optional>

namespace tapegrad::fuzz {
namespace {

using Kind = Field::Kind;
enum Wire : std::uint8_t { varint = 0, eight_bytes = 1, delimited = 2, four_bytes = 5 };

// Only the shortest encoding is taken, since no other would be written back as it was.
std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (std::size_t at = 0; at < std::min<std::size_t>(bytes.size(), 10); ++at) {
    const auto byte = static_cast<std::uint8_t>(bytes[at]);
    value |= std::uint64_t{byte & 0x7FU} << 7 * at;
    if (byte >= 0x80) continue;
    if ((at > 0 && byte == 0) || (at == 9 && byte > 1)) break;
    bytes.remove_prefix(at + 1);
    return value;
  }
  return std::nullopt;
}

Field parsed_within(std::uint32_t number, std::string_view bytes, int depth);

std::optional<Field> take_field(std::string_view& bytes, int depth) {
  const std::optional<std::uint64_t> tag = take_varint(bytes);
  if (!tag || *tag >> 3 == 0 || *tag >> 3 > 99) return std::nullopt;
  const auto number = static_cast<std::uint32_t>(*tag >> 3);
  const std::uint64_t wire = *tag & 7;
  std::optional<std::uint64_t> value;
  if (wire == varint || wire == delimited) value = take_varint(bytes);
  if (wire == four_bytes || wire == eight_bytes) value = wire == four_bytes ? 4 : 8;
  if (value && wire == varint) return integer_field(number, static_cast<std::int64_t>(*value));
  if (!value || *value > bytes.size()) return std::nullopt;
  const std::string_view payload = bytes.substr(0, *value);
  bytes.remove_prefix(*value);
  if (wire == delimited) return parsed_within(number, payload, depth + 1);
  return Field{number, wire == four_bytes ? Kind::fixed32 : Kind::fixed64, 0, std::string(payload)};
}

Field parsed_within(std::uint32_t number, std::string_view bytes, int depth) {
  constexpr int deepest = 40;
  if (!bytes.empty() && std::ranges::all_of(bytes, [](char letter) { return letter >= ' ' && letter <= '~'; })) {
    return {number, Kind::text, 0, std::string(bytes)};
  }
  Field message{number};
  for (std::string_view rest = bytes; !rest.empty();) {
    std::optional<Field> field = depth < deepest ? take_field(rest, depth) : std::nullopt;
    if (!field) return {number, Kind::binary, 0, std::string(bytes)};
    message.fields.push_back(*std::move(field));
  }
  return message;
}

Wire wire_of(Kind kind) {
  if (kind == Kind::integer) return varint;
  return kind == Kind::fixed32 ? four_bytes : kind == Kind::fixed64 ? eight_bytes : delimited;
}

}  // namespace

std::string Field::contents() const {
  std::string written = bytes;
  if (kind == Kind::integer) append_varint(written, static_cast<std::uint64_t>(integer));
  for (const Field& field : fields) {
    const std::string value = field.contents();
    append_varint(written, field.number << 3 | wire_of(field.kind));
    if (wire_of(field.kind) == delimited) append_varint(written, value.size());
    written += value;
  }
  return written;
}

const Field& Field::at(std::initializer_list<std::uint32_t> path) const {
  static const Field empty;
  const Field* reached = this;
  for (const std::uint32_t step : path) {
    const auto found = std::ranges::find(reached->fields, step, &Field::number);
    reached = found == reached->fields.end() ? &empty : &*found;
  }
  return *reached;
}

std::vector<Field*> Field::all(std::initializer_list<std::uint32_t> path) {
  std::vector<Field*> reached{this};
  for (const std::uint32_t step : path) {
    std::vector<Field*> next;
    for (Field* holder : reached) {
      for (Field& field : holder->fields) {
        if (field.number == step) next.push_back(&field);
      }
    }
    reached = std::move(next);
  }
  return reached;
}

void Field::erase(std::uint32_t field_number) {
  std::erase_if(fields, [&](const Field& field) { return field.number == field_number; });
}

void Field::walk(const std::function<void(Field&)>& visit) {
  visit(*this);
  for (Field& field : fields) field.walk(visit);
}

Field parsed(std::uint32_t number, std::string_view bytes) { return parsed_within(number, bytes, 0); }

Field integer_field(std::uint32_t number, std::int64_t value) { return {number, Kind::integer, value}; }

Field message_field(std::uint32_t number, std::vector<Field> fields) {
  return {number, Kind::message, 0, {}, std::move(fields)};
}

void append_varint(std::string& bytes, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

}  // namespace tapegrad::fuzz

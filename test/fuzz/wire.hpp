// Protobuf's wire format as a tree that can be edited, without a schema.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::fuzz {

struct Field {
  enum class Kind : std::uint8_t { integer, fixed64, fixed32, text, binary, message };

  std::uint32_t number = 0;
  Kind kind = Kind::message;
  /// Which of these holds its value depends on its kind. The fixed kinds use `bytes`.
  std::int64_t integer = 0;
  std::string bytes = {};
  std::vector<Field> fields = {};

  /// Its value as a file has it, without a tag or a length.
  std::string contents() const;

  /// The first field at a path of numbers, or an empty message.
  const Field& at(std::initializer_list<std::uint32_t> path) const;
  /// Every field at a path of numbers.
  std::vector<Field*> all(std::initializer_list<std::uint32_t> path);
  void erase(std::uint32_t field_number);

  /// Visits itself and all that it holds, the outer first.
  void walk(const std::function<void(Field&)>& visit);
};

/// Bytes that are not printable are taken for a message if they can be one. `contents` gives them back unchanged.
Field parsed(std::uint32_t number, std::string_view bytes);

Field integer_field(std::uint32_t number, std::int64_t value);
Field message_field(std::uint32_t number, std::vector<Field> fields);

void append_varint(std::string& bytes, std::uint64_t value);

}  // namespace tapegrad::fuzz

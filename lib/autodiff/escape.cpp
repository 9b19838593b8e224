#include "autodiff/escape.hpp"

#include <array>
#include <bit>

namespace tapegrad::detail {
namespace {

// The length of the well-formed UTF-8 sequence of several bytes that `text` starts with, or 0.
std::size_t sequence_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  unsigned code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if (std::countl_one(byte) != 1) return 0;
    code = code << 6U | (byte & 0x3FU);
  }
  constexpr std::array least_of_length{0x80U, 0x800U, 0x10000U};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least_of_length[length - 2] && code <= 0x10FFFF && !surrogate ? length : 0;
}

std::string escaped_ascii(unsigned char byte) {
  if (byte == '"' || byte == '\\') return {'\\', static_cast<char>(byte)};
  if (byte == '\n') return "\\n";
  if (byte >= ' ' && byte <= '~') return {static_cast<char>(byte)};
  constexpr std::string_view digits = "0123456789abcdef";
  return {'\\', 'u', '0', '0', digits[byte / 16U], digits[byte % 16U]};
}

}  // namespace

std::string escaped(std::string_view name) {
  std::string text;
  while (!name.empty()) {
    const auto byte = static_cast<unsigned char>(name[0]);
    const std::size_t length = sequence_length(name);
    if (length > 0) {
      text += name.substr(0, length);
    } else {
      text += byte < 0x80 ? escaped_ascii(byte) : "\\ufffd";
    }
    name.remove_prefix(length > 0 ? length : 1);
  }
  return text;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = static_cast<unsigned char>(text[0]) < 0x80 ? 1 : sequence_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace tapegrad::detail

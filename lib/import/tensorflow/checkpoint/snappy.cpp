// Decoding takes a page, and only ever meets a few kilobytes, which does not repay one more library to install.
#include "import/tensorflow/checkpoint/snappy.hpp"

#include <cstring>

#include <protozero/varint.hpp>

namespace tapegrad::importer::tensorflow {

std::optional<std::string> uncompress_snappy(std::string_view block, std::uint64_t limit) try {
  const char* next = block.data();
  const char* const end = next + block.size();
  const auto take = [&](std::size_t count) {
    if (count > static_cast<std::size_t>(end - next)) throw protozero::end_of_buffer_exception();
    next += count;
    return std::string_view(next - count, count);
  };
  const auto number = [&](std::size_t width) {
    std::size_t value = 0;
    std::memcpy(&value, take(width).data(), width);
    return value;
  };

  const std::uint64_t size = protozero::decode_varint(&next, end);
  if (size > limit) return std::nullopt;
  std::string plain;
  while (next != end && plain.size() < size) {
    // The low bits of a tag tell literal bytes from three encodings of a repeat of earlier ones.
    const std::size_t tag = number(1);
    const std::size_t kind = tag & 3;
    const std::size_t high = tag >> 2;
    if (kind == 0) {
      plain += take(1 + (high < 60 ? high : number(high - 59)));
      continue;
    }
    const std::size_t length = kind == 1 ? 4 + (high & 7) : 1 + high;
    const std::size_t distance = kind == 1 ? (high >> 3 << 8) + number(1) : number(kind == 2 ? 2 : 4);
    if (distance == 0 || distance > plain.size()) return std::nullopt;
    for (std::size_t i = 0; i < length; ++i) plain += plain[plain.size() - distance];
  }
  if (next != end || plain.size() != size) return std::nullopt;
  return plain;
} catch (const protozero::exception&) {
  return std::nullopt;
}

}  // namespace tapegrad::importer::tensorflow

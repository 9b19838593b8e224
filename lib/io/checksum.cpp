#include "io/checksum.hpp"

#include <array>
#include <cstring>

namespace tapegrad::detail {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

// tables[n][byte] is the remainder of that byte followed by n zero bytes.
constexpr auto tables = [] {
  constexpr std::uint32_t polynomial = 0x82F63B78;
  std::array<std::array<std::uint32_t, 256>, word_size> remainders{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : remainders) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * polynomial;
      table[byte] = remainder;
    }
  }
  return remainders;
}();

std::uint64_t word_at(const std::byte* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, word_size);
  return word;
}

#ifdef __x86_64__
[[gnu::target("sse4.2")]] std::uint32_t add_words(std::uint64_t state, const std::byte* bytes, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) state = __builtin_ia32_crc32di(state, word_at(bytes + i * word_size));
  return static_cast<std::uint32_t>(state);
}
#endif

}  // namespace

Checksum& Checksum::add(std::span<const std::byte> bytes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) {
    state_ = add_words(state_, bytes.data(), bytes.size() / word_size);
    bytes = bytes.last(bytes.size() % word_size);
  }
#endif
  return add_portably(bytes);
}

Checksum& Checksum::add_portably(std::span<const std::byte> bytes) {
  std::uint32_t state = state_;
  for (; bytes.size() >= word_size; bytes = bytes.subspan(word_size)) {
    const std::uint64_t word = word_at(bytes.data()) ^ state;
    state = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < word_size; ++i) state ^= tables[word_size - 1 - i][word >> 8 * i & 0xFF];
  }
  for (const std::byte byte : bytes) state = state >> 8 ^ tables[0][(state ^ std::to_integer<unsigned>(byte)) & 0xFF];
  state_ = state;
  return *this;
}

}  // namespace tapegrad::detail

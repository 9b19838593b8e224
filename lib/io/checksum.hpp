// CRC-32C, as TensorFlow's checkpoints and TensorBoard's logs store it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tapegrad::detail {

/// The checksum of all the bytes added so far.
class Checksum {
 public:
  Checksum& add(std::span<const std::byte> bytes);

  /// The same without the processor's instruction for it.
  Checksum& add_portably(std::span<const std::byte> bytes);

  std::uint32_t value() const { return ~state_; }

  /// As files have it: scrambled, so that data with checksums inside can be checksummed in turn.
  std::uint32_t masked() const { return (value() >> 15 | value() << 17) + 0xA282EAD8U; }

 private:
  std::uint32_t state_ = ~0U;
};

}  // namespace tapegrad::detail

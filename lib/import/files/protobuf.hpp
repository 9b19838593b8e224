// Reading protobuf's wire format from a file that is not trusted. Damage throws a protozero::exception.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <protozero/exception.hpp>

namespace tapegrad::importer {

/// The fields of one message, by number. It refers to the bytes, which must outlive it. A field that is absent has its
/// default value, and of one that is repeated, the single getters give the last.
class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  bool has(std::uint32_t number) const;

  std::int64_t integer(std::uint32_t number) const;
  float real(std::uint32_t number) const;
  std::string_view bytes(std::uint32_t number) const;
  Message message(std::uint32_t number) const { return Message(bytes(number)); }

  /// Repeated fields, packed or not.
  std::vector<std::int64_t> integers(std::uint32_t number) const;
  std::vector<float> floats(std::uint32_t number) const;
  std::vector<double> doubles(std::uint32_t number) const;
  std::vector<std::string_view> all_bytes(std::uint32_t number) const;

  /// A `fixed32`.
  std::uint32_t fixed(std::uint32_t number) const;

 private:
  std::string_view bytes_;
};

}  // namespace tapegrad::importer

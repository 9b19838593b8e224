#include "import/files/protobuf.hpp"

#include <bit>
#include <cstring>

#include <protozero/pbf_reader.hpp>

namespace tapegrad::importer {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

// protozero only asserts a field's wire type.
void expect(const pbf_reader& field, Wire wire) {
  if (field.wire_type() != wire) throw protozero::unknown_pbf_wire_type_exception();
}

std::string_view payload(pbf_reader& field) {
  expect(field, Wire::length_delimited);
  const protozero::data_view view = field.get_view();
  return {view.data(), view.size()};
}

// `visit` must consume the field.
void for_each(std::string_view bytes, std::uint32_t number, const auto& visit) {
  for (pbf_reader field(bytes.data(), bytes.size()); field.next(number);) visit(field);
}

template <class T>
std::vector<T> fixed_width(std::string_view bytes, std::uint32_t number) {
  std::vector<T> values;
  for_each(bytes, number, [&](pbf_reader& field) {
    if (field.wire_type() == Wire::length_delimited) {
      const std::string_view packed = payload(field);
      if (packed.size() % sizeof(T) != 0) throw protozero::invalid_length_exception();
      const std::size_t earlier = values.size();
      values.resize(earlier + packed.size() / sizeof(T));
      if (!packed.empty()) std::memcpy(&values[earlier], packed.data(), packed.size());
    } else if constexpr (sizeof(T) == 4) {
      expect(field, Wire::fixed32);
      values.push_back(std::bit_cast<T>(field.get_fixed32()));
    } else {
      expect(field, Wire::fixed64);
      values.push_back(std::bit_cast<T>(field.get_fixed64()));
    }
  });
  return values;
}

template <class T>
T last_of(const std::vector<T>& values) {
  return values.empty() ? T{} : values.back();
}

}  // namespace

static_assert(std::endian::native == std::endian::little);

bool Message::has(std::uint32_t number) const { return pbf_reader(bytes_.data(), bytes_.size()).next(number); }

std::int64_t Message::integer(std::uint32_t number) const {
  std::int64_t value = 0;
  for_each(bytes_, number, [&](pbf_reader& field) {
    expect(field, Wire::varint);
    value = field.get_int64();
  });
  return value;
}

float Message::real(std::uint32_t number) const { return last_of(floats(number)); }

std::uint32_t Message::fixed(std::uint32_t number) const { return last_of(fixed_width<std::uint32_t>(bytes_, number)); }

std::string_view Message::bytes(std::uint32_t number) const {
  std::string_view value;
  for_each(bytes_, number, [&](pbf_reader& field) { value = payload(field); });
  return value;
}

std::vector<std::int64_t> Message::integers(std::uint32_t number) const {
  std::vector<std::int64_t> values;
  for_each(bytes_, number, [&](pbf_reader& field) {
    if (field.wire_type() == Wire::length_delimited) {
      for (const std::int64_t value : field.get_packed_int64()) values.push_back(value);
    } else {
      expect(field, Wire::varint);
      values.push_back(field.get_int64());
    }
  });
  return values;
}

std::vector<float> Message::floats(std::uint32_t number) const { return fixed_width<float>(bytes_, number); }
std::vector<double> Message::doubles(std::uint32_t number) const { return fixed_width<double>(bytes_, number); }

std::vector<std::string_view> Message::all_bytes(std::uint32_t number) const {
  std::vector<std::string_view> values;
  for_each(bytes_, number, [&](pbf_reader& field) { values.push_back(payload(field)); });
  return values;
}

}  // namespace tapegrad::importer

#include "import/tensorflow/wire.hpp"

namespace tapegrad::importer::tensorflow {

ElementType element_type_of(std::int64_t code) {
  constexpr std::int64_t reference_offset = 100;
  // 11, 12, 13, 15 and 16 are the quantized types, which are stored as the integers of their width.
  switch (code > reference_offset ? code - reference_offset : code) {
    case 1:
      return ElementType::float32;
    case 2:
      return ElementType::float64;
    case 3:
    case 13:
      return ElementType::int32;
    case 4:
    case 12:
      return ElementType::uint8;
    case 5:
    case 15:
      return ElementType::int16;
    case 6:
    case 11:
      return ElementType::int8;
    case 7:
      return ElementType::string;
    case 8:
      return ElementType::complex64;
    case 9:
      return ElementType::int64;
    case 10:
      return ElementType::boolean;
    case 14:
      return ElementType::bfloat16;
    case 16:
    case 17:
      return ElementType::uint16;
    case 18:
      return ElementType::complex128;
    case 19:
      return ElementType::float16;
    case 20:
      return ElementType::resource;
    case 21:
      return ElementType::variant;
    case 22:
      return ElementType::uint32;
    case 23:
      return ElementType::uint64;
    default:
      return ElementType::other;
  }
}

PartialShape parse_shape(std::string_view message) {
  enum : std::uint8_t { dim = 2, unknown_rank = 3, dim_size = 1 };
  const Message shape(message);
  if (shape.integer(unknown_rank) != 0) return std::nullopt;
  std::vector<std::int64_t> lengths;
  for (const std::string_view axis : shape.all_bytes(dim)) lengths.push_back(Message(axis).integer(dim_size));
  return lengths;
}

}  // namespace tapegrad::importer::tensorflow

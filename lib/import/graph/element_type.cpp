#include "import/graph/element_type.hpp"

#include <array>

namespace tapegrad::importer {
namespace {

struct Facts {
  std::string_view name;
  std::optional<DType> dtype;
  std::size_t size;
};

// In the order of ElementType.
constexpr std::array<Facts, 19> facts{{
    {"float16", float32, 2},
    {"bfloat16", float32, 2},
    {"float32", float32, 4},
    {"float64", float64, 8},
    {"int8", int32, 1},
    {"int16", int32, 2},
    {"int32", int32, 4},
    {"int64", int64, 8},
    {"uint8", uint8, 1},
    {"uint16", int32, 2},
    {"uint32", int64, 4},
    {"uint64", int64, 8},
    {"boolean", boolean, 1},
    {"complex64", float32, 8},
    {"complex128", float64, 16},
    {"string", {}, 0},
    {"resource", {}, 0},
    {"variant", {}, 0},
    {"a quantized or unknown type", {}, 0},
}};

const Facts& facts_of(ElementType type) { return facts.at(static_cast<std::size_t>(type)); }

}  // namespace

std::string_view name_of(ElementType type) { return facts_of(type).name; }
std::optional<DType> dtype_for(ElementType type) { return facts_of(type).dtype; }
std::size_t stored_size(ElementType type) { return facts_of(type).size; }

}  // namespace tapegrad::importer

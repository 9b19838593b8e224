#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// The length of each axis, or -1 where it is free. It is absent if the rank is free too.
using PartialShape = std::optional<std::vector<std::int64_t>>;

namespace detail {

struct AttributesAccess;

/// An element type as a file states it. There are more of them than dtypes.
enum class ElementType : std::uint8_t {
  float16,
  bfloat16,
  float32,
  float64,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean,
  complex64,
  complex128,
  string,
  resource,
  variant,
  other,
};

/// `std::monostate` is an empty list, of any type.
using Attribute = std::variant<std::monostate, bool, std::int64_t, double, std::string, ElementType, PartialShape,
                               Tensor, std::vector<std::int64_t>, std::vector<double>, std::vector<std::string>,
                               std::vector<ElementType>, std::vector<PartialShape>>;

}  // namespace detail

/// The settings that a model file gives one use of an op. Files omit those that are at their default, so each getter
/// takes a fallback. One that is missing without a fallback, or has another type, is an error.
class TAPEGRAD_API OpAttributes {
 public:
  /// Whether the file gives it.
  bool has(std::string_view name) const { return values_.contains(name); }

  /// A setting of one value.
  bool flag(std::string_view name, std::optional<bool> fallback = {}) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  std::string text(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  /// The dtype in which values of that element type are computed.
  DType dtype(std::string_view name, std::optional<DType> fallback = {}) const;
  PartialShape shape(std::string_view name) const;
  Tensor tensor(std::string_view name) const;

  /// A list that is missing is empty.
  std::vector<std::int64_t> integers(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;

 private:
  friend struct detail::AttributesAccess;

  std::map<std::string, detail::Attribute, std::less<>> values_;
};

}  // namespace tapegrad

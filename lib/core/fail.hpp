// Errors, worded as "op: what is wrong, with the values. The way out."
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/detail/counted.hpp>
#include <tapegrad/core/error.hpp>
#include <tapegrad/core/scalar.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// How a value reads in a message. A tensor shows as its dtype and shape: "float32[100, 784]".
struct Text {
  Text(const char* words) : text(words) {}
  Text(std::string_view words) : text(words) {}
  Text(std::string words) : text(std::move(words)) {}
  Text(std::integral auto number) : text(std::to_string(number)) {}
  Text(double number);
  Text(const Scalar& number);
  Text(DType dtype) : text(to_string(dtype)) {}
  Text(Device device) : text(to_string(device)) {}
  Text(const Shape& shape) : text(to_string(shape)) {}
  Text(const Axes& axes) : Text(Shape(axes.begin(), axes.end())) {}
  Text(const Tensor& tensor);

  std::string text;
};

/// A reference to a value and the code that words it, so that the code is made once for each type, and not for each
/// message.
struct MessagePiece {
  template <class Value>
  explicit MessagePiece(const Value& given)
      : value(&given), worded([](const void* erased) { return Text(*static_cast<const Value*>(erased)); }) {}

  const void* value;
  Text (*worded)(const void* value);
};

std::string join(std::initializer_list<MessagePiece> pieces);

template <class Kind>
[[noreturn, gnu::cold, gnu::noinline]] void throw_joined(std::string_view op,
                                                         std::initializer_list<MessagePiece> pieces) {
  throw Kind(std::string(op) + ": " + join(pieces));
}

/// String literals of every length have one type.
template <class Piece>
using PassedAs = std::conditional_t<std::is_array_v<Piece>, const char*, const Piece&>;

template <class... Passed>
[[gnu::noinline]] std::string join_passed(Passed... pieces) {
  return join({MessagePiece(pieces)...});
}

template <class Kind, class... Passed>
[[noreturn, gnu::cold, gnu::noinline]] void throw_passed(std::string_view op, Passed... pieces) {
  throw_joined<Kind>(op, {MessagePiece(pieces)...});
}

template <class... Pieces>
[[gnu::always_inline]] inline std::string message(const Pieces&... pieces) {
  return join_passed<PassedAs<Pieces>...>(pieces...);
}

template <std::derived_from<Error> Kind, class... Pieces>
[[noreturn, gnu::always_inline]] inline void fail(std::string_view op, const Pieces&... pieces) {
  throw_passed<Kind, PassedAs<Pieces>...>(op, pieces...);
}

}  // namespace tapegrad::detail

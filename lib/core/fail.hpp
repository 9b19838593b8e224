// Errors, worded as "op: what is wrong, with the values. The way out."
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/error.hpp>
#include <tapegrad/core/scalar.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// A piece of a message. A tensor shows as its dtype and shape: "float32[100, 784]".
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

std::string join(std::initializer_list<Text> pieces);

template <class... Pieces>
std::string message(const Pieces&... pieces) {
  return join({Text(pieces)...});
}

template <std::derived_from<Error> Kind, class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view op, const Pieces&... pieces) {
  throw Kind(message(op, ": ", pieces...));
}

}  // namespace tapegrad::detail

// What TensorFlow's variant tensors hold in loops and conditionals: lists and optionals.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include <tapegrad/import/attributes.hpp>

#include "import/graph/value.hpp"

namespace tapegrad::importer::tensorflow {

/// Values of any kind, other containers included.
struct Container : Object {
  static constexpr std::string_view description = "a list or an optional";
  static constexpr int deepest = 64;

  /// `value`, once it is known not to nest containers too deeply to be an element of this one.
  Value admit(Value value);

  std::vector<Value> elements;
  int depth = 1;
};

/// An element that was never set is an empty `Value`, and reads as zeros.
struct TensorList : Container {
  static constexpr std::string_view description = "a list of tensors";
  static constexpr std::int64_t longest = 1 << 22;

  void resize(std::int64_t length);

  PartialShape element_shape;
  /// The length past which nothing can be pushed, if it is not negative.
  std::int64_t capacity = -1;
};

struct Optional : Container {
  static constexpr std::string_view description = "an optional";

  bool present = false;
};

/// A tensor with its one element in every place, which is how vectorized loops pass a list around.
struct Copies : Container {
  Shape shape;
};

/// The shape that TensorFlow sees, to which a list or a handle is a scalar.
Shape shape_of(const Value& value);

/// The object that `value` is, or is copies of, in the shape that `move` gives a tensor like `value`.
Value moved_object(const Value& value, const std::function<Tensor(const Tensor&)>& move);

inline bool is_set(const Value& element) { return element.tensor.defined() || element.object; }

/// `value` with zeros for each of its tensors.
Value zeroed(const Value& value);

/// The sum of two tensors, or of two containers element by element, as saved gradients of loops need.
Value sum_of(const Value& a, const Value& b);

}  // namespace tapegrad::importer::tensorflow

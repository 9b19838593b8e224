// Grows a random program, running each step as it is added to learn its shape.
#pragma once

#include <optional>
#include <span>

#include "properties/dice.hpp"
#include "properties/program.hpp"

namespace tapegrad::testing {

/// What a step gave.
struct Value {
  std::size_t place;
  Shape shape;
  std::int64_t size;

  std::int64_t rank() const { return std::ssize(shape); }
};

class Builder {
 public:
  explicit Builder(Dice& given);
  /// For a program inside that of `outer`, with `arguments` as its only inputs.
  Builder(const Builder& outer, const std::vector<Value>& arguments);

  /// Appends a step. One whose result is large is followed by another that scales it to under 4.
  Value add(std::string text, const std::vector<Value>& operands, Operation operation);
  Value constant(const Tensor& value);

  /// An earlier value of moderate size, and most often a recent one.
  Value any();
  /// The same with at least one axis, or with an element as well.
  Value with_axes();
  Value with_elements();
  /// A value of `shape`: an earlier one, a new input, or one made of an earlier one's elements.
  Value shaped(const Shape& shape);
  /// A value that broadcasts to `shape`.
  Value broadcastable_to(const Shape& shape);

  /// The length of an axis: mostly short, sometimes 0, and sometimes past a vector register.
  std::int64_t length();
  Shape shape(std::int64_t rank);

  /// Makes `count` random moves, and ends with a weighted sum of the values that nothing uses.
  Program finish(std::int64_t count);

  const Tensor& tensor_of(const Value& value) const { return tensors_[value.place]; }
  /// How many programs this one is inside.
  int depth() const { return depth_; }

  Dice& dice;

 private:
  Value append(Step step, Tensor result);
  Value input(const Tensor& value, bool is_variable);
  Value at(std::size_t place) const { return {place, tensors_[place].shape(), tensors_[place].size()}; }
  std::optional<Value> find(const std::function<bool(const Value&)>& suits);

  Program program_;
  Tensors tensors_;
  std::vector<bool> used_;
  int depth_ = 0;
};

/// A way to extend a program by a few steps that are smooth wherever their operands are.
using Move = void (*)(Builder& builder);
std::span<const Move> moves();

}  // namespace tapegrad::testing

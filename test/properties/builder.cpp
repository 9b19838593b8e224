#include "properties/builder.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "core/fail.hpp"

namespace tapegrad::testing {
namespace {

using detail::message;

constexpr std::size_t most_inputs = 4;
constexpr std::int64_t largest_operand = 200;
constexpr std::int64_t highest_operand_rank = 4;
// Not a round number, which an exact result could lie on either side of by its rounding.
constexpr double largest_magnitude = 3.7;

}  // namespace

Builder::Builder(Dice& given) : dice(given) {
  const Tensor first = dice.numbers(shape(dice.below(4)));
  input(first, dice.one_in(3));
}

Builder::Builder(const Builder& outer, const std::vector<Value>& arguments)
    : dice(outer.dice), depth_(outer.depth_ + 1) {
  for (const Value& argument : arguments) input(outer.tensor_of(argument), false);
}

Value Builder::append(Step step, Tensor result) {
  step.shape = result.shape();
  program_.steps.push_back(std::move(step));
  tensors_.push_back(std::move(result));
  used_.push_back(false);
  return at(tensors_.size() - 1);
}

Value Builder::input(const Tensor& value, bool is_variable) {
  program_.inputs.push_back(value);
  program_.is_variable.push_back(is_variable);
  const std::size_t index = program_.inputs.size() - 1;
  return append({message(is_variable ? "variable " : "input ", index), {}, {index}, {}}, value);
}

Value Builder::constant(const Tensor& value) {
  const Value made = append({"constant", [value](Tensors&) { return value; }, {}, {}}, value);
  used_.back() = true;
  return made;
}

Value Builder::add(std::string text, const std::vector<Value>& operands, Operation operation) {
  Step step{std::move(text), std::move(operation), {}, {}, !dice.one_in(3)};
  Tensors given;
  for (const Value& operand : operands) {
    step.operands.push_back(operand.place);
    given.push_back(tensor_of(operand));
    used_[operand.place] = true;
  }
  Tensor result;
  try {
    result = step.operation(given);
  } catch (const Error& error) {
    program_.steps.push_back(step);
    throw Error(message(error.what(), " That is the last step of\n", to_string(program_)));
  }
  double magnitude = 0;
  for (const double element : result.to_vector<double>()) magnitude = std::max(magnitude, std::abs(element));
  const Value value = append(std::move(step), result);
  if (magnitude <= largest_magnitude || !std::isfinite(magnitude)) return value;

  const double divisor = std::exp2(std::ceil(std::log2(magnitude / largest_magnitude)));
  return add(message("x / ", divisor), {value}, [divisor](Tensors& x) { return std::move(x[0]) / divisor; });
}

std::optional<Value> Builder::find(const std::function<bool(const Value&)>& suits) {
  std::vector<Value> found;
  for (std::size_t place = 0; place < tensors_.size(); ++place) {
    const Step& step = program_.steps[place];
    const bool is_constant = step.operation && step.operands.empty();
    const bool was_scaled = place + 1 < tensors_.size() && program_.steps[place + 1].text.starts_with("x / ");
    if (!is_constant && !was_scaled && suits(at(place))) found.push_back(at(place));
  }
  if (found.empty()) return std::nullopt;
  return dice.one_in(2) ? found.back() : dice.among(found);
}

Value Builder::any() {
  const auto found = find([](const Value& x) { return x.size <= largest_operand && x.rank() <= highest_operand_rank; });
  return found ? *found : shaped({});
}

Value Builder::with_axes() {
  const Value x = any();
  return x.rank() > 0 ? x : shaped(shape(dice.between(1, 3)));
}

Value Builder::with_elements() {
  const Value x = with_axes();
  return x.size > 0 ? x : shaped({dice.between(1, 3), dice.between(1, 3)});
}

Value Builder::shaped(const Shape& shape) {
  const auto same = find([&](const Value& x) { return x.shape == shape; });
  if (same && !dice.one_in(4)) return *same;
  if (depth_ == 0 && program_.inputs.size() < most_inputs && dice.one_in(2)) {
    const Tensor value = dice.numbers(shape);
    return input(value, dice.one_in(3));
  }
  const auto source = find([](const Value& x) { return x.size > 0; });
  if (!source || dice.one_in(6)) return constant(dice.numbers(shape));
  const Tensor places = dice.integers(shape, 0, source->size);
  return add("take from the flattened", {*source},
             [places](Tensors& x) { return take(reshape(x[0], {-1}), places, 0); });
}

Value Builder::broadcastable_to(const Shape& shape) {
  if (dice.one_in(2)) return shaped(shape);
  Shape smaller;
  for (std::int64_t axis = dice.between(0, std::ssize(shape)); axis < std::ssize(shape); ++axis) {
    smaller.push_back(dice.one_in(3) ? 1 : shape[axis]);
  }
  return shaped(smaller);
}

std::int64_t Builder::length() {
  constexpr std::array lengths{0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, 9, 17};
  return dice.among(lengths);
}

Shape Builder::shape(std::int64_t rank) {
  Shape lengths;
  for (std::int64_t size = 1; std::ssize(lengths) < rank;) {
    const std::int64_t next = length();
    lengths.push_back(size * next <= largest_operand ? next : 1);
    size *= std::max<std::int64_t>(lengths[-1], 1);
  }
  return lengths;
}

Program Builder::finish(std::int64_t count) {
  for (std::int64_t move = 0; move < count; ++move) dice.among(moves())(*this);

  std::vector<Value> ends;
  for (std::size_t place = 0; place < used_.size(); ++place) {
    if (!used_[place]) ends.push_back(at(place));
  }
  std::optional<Value> total;
  for (Value end : ends) {
    // Without weights, the cotangent is one element broadcast.
    if (!dice.one_in(4)) {
      const Tensor weights = dice.numbers(end.shape);
      end = add("weigh", {end}, [weights](Tensors& x) { return std::move(x[0]) * weights; });
    }
    end = add("sum", {end}, [](Tensors& x) { return sum(x[0]); });
    total = total ? add("add", {*total, end}, [](Tensors& x) { return std::move(x[0]) + std::move(x[1]); }) : end;
  }
  return program_;
}

Program random_program(std::uint64_t seed) {
  Dice dice(seed);
  Builder builder(dice);
  return builder.finish(dice.between(1, 12));
}

}  // namespace tapegrad::testing

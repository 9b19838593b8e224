#include "import/keras/call.hpp"

#include <algorithm>
#include <cmath>

#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>

#include "core/fail.hpp"
#include "core/no_destructor.hpp"
#include "import/keras/built_layer.hpp"

namespace tapegrad::importer::keras {
namespace {

using detail::message;
using Kind = Argument::Kind;

const Argument& none() {
  static const detail::NoDestructor<Argument> nothing;
  return *nothing;
}

void gather_tensors(const Argument& argument, std::vector<Masked>& tensors) {
  if (argument.is_tensor()) tensors.push_back(argument.masked);
  for (const Argument& item : argument.items) gather_tensors(item, tensors);
}

// The numbers of nested lists, which must have `shape` from `axis` on.
void gather_numbers(const Argument& argument, const Shape& shape, std::size_t axis, std::vector<const Argument*>& all) {
  if (axis == shape.size() ? !argument.is_number()
                           : !argument.is_list() || std::ssize(argument.items) != shape[static_cast<int>(axis)]) {
    argument.refuse("a number, or lists of numbers that have one length");
  }
  if (axis == shape.size()) all.push_back(&argument);
  for (const Argument& item : argument.items) gather_numbers(item, shape, axis + 1, all);
}

Tensor tensor_of_numbers(const Argument& argument) {
  Shape shape;
  for (const Argument* list = &argument; list->is_list(); list = list->items.data()) {
    shape.push_back(std::ssize(list->items));
    if (list->items.empty()) break;
  }
  std::vector<const Argument*> numbers;
  gather_numbers(argument, shape, 0, numbers);
  Kind widest = numbers.empty() ? Kind::real : Kind::flag;
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  for (const Argument* number : numbers) {
    widest = std::max(widest, number->kind);
    integers.push_back(number->whole);
    reals.push_back(number->number);
  }
  return widest == Kind::real ? tensor(reals, shape) : tensor(integers, shape, widest == Kind::flag ? boolean : int64);
}

}  // namespace

Argument Argument::list_of(std::vector<Argument> elements) {
  Argument list;
  list.kind = Kind::list;
  list.items = std::move(elements);
  return list;
}

Argument Argument::flag_of(bool value) {
  Argument flag;
  flag.kind = Kind::flag;
  flag.whole = value;
  flag.number = value;
  return flag;
}

void Argument::refuse(std::string_view expected) const {
  throw ValueError(
      message(key.empty() ? "an argument" : message("the argument \"", key, "\""), " must be ", expected, "."));
}

const Tensor& Argument::tensor() const {
  if (is_list() && items.size() == 1) return items[0].tensor();
  if (!is_tensor() || !masked.value.defined()) refuse("one tensor");
  return masked.value;
}

Tensor Argument::as_tensor(std::optional<DType> dtype) const {
  if (is_tensor()) return tensor();
  const std::vector<Masked> held = flattened();
  if (held.empty()) {
    const Tensor numbers = tensor_of_numbers(*this);
    return dtype ? cast(numbers, *dtype) : numbers;
  }
  if (!is_list()) refuse("a tensor");
  const DType common = dtype.value_or(held[0].value.dtype());
  std::vector<Tensor> parts;
  parts.reserve(items.size());
  for (const Argument& item : items) parts.push_back(cast(item.as_tensor(common), common));
  return stack(parts);
}

std::vector<Masked> Argument::flattened() const {
  std::vector<Masked> tensors;
  gather_tensors(*this, tensors);
  return tensors;
}

bool Argument::flag(std::optional<bool> fallback) const {
  if (is_none() && fallback) return *fallback;
  if (is_tensor()) return tensor().item<bool>();
  if (!is_number()) refuse("true or false");
  return number != 0;
}

std::int64_t Argument::integer(std::optional<std::int64_t> fallback) const {
  if (is_none() && fallback) return *fallback;
  if (is_tensor() && !is_floating(tensor().dtype())) return tensor().item<std::int64_t>();
  if (kind == Kind::flag || kind == Kind::integer) return whole;
  if (kind != Kind::real || number != std::trunc(number) || std::abs(number) > 0x1p62) refuse("an integer");
  return static_cast<std::int64_t>(number);
}

double Argument::real(std::optional<double> fallback) const {
  if (is_none() && fallback) return *fallback;
  if (is_tensor()) return tensor().item<double>();
  if (!is_number()) refuse("a number");
  return number;
}

std::string Argument::text(std::optional<std::string_view> fallback) const {
  if (is_none() && fallback) return std::string(*fallback);
  if (kind != Kind::text) refuse("a string");
  return string;
}

Integers Argument::integers(std::optional<Integers> fallback) const {
  if (is_none() && fallback) return *std::move(fallback);
  if (is_tensor() && !is_floating(tensor().dtype())) return tensor().to_vector<std::int64_t>();
  if (!is_list()) return {integer()};
  Integers values;
  for (const Argument& item : items) values.push_back(item.integer());
  return values;
}

const Argument& Call::operator[](std::string_view parameter) const {
  const auto found = std::ranges::find(arguments_, parameter, &Argument::key);
  return found == arguments_.end() ? none() : *found;
}

const Argument& Call::inputs() const { return arguments_.empty() ? none() : arguments_[0]; }

Tensor Call::mask() const {
  const Argument* given = &(*this)["mask"];
  while (!given->items.empty()) given = given->items.data();
  if (given->is_tensor()) return given->masked.value;
  const Argument* first = first_tensor_in(inputs());
  return first == nullptr ? Tensor() : first->masked.mask;
}

Tensor Call::operator[](Weight weight) const {
  if (!weight) return {};
  const Tensor& value = context_.value_of(weight);
  return is_floating(value.dtype()) && value.dtype() != dtype_ ? cast(value, dtype_) : value;
}

void Call::assign(Weight state, const Tensor& value) const { context_.assign(state, value); }

}  // namespace tapegrad::importer::keras

// Lets the transforms take a function of one tensor, of several, or of a vector of them, and work on lists alone.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad {

class Arguments;

namespace detail {

using Tensors = std::vector<Tensor>;

const Tensors& list_of(const Arguments& arguments);

}  // namespace detail

/// A parameter that takes one tensor, or a braced list or vector of them. Variables are read.
class Arguments {
 public:
  Arguments(const Tensor& tensor) : list_{tensor} {}
  Arguments(const Variable& variable) : list_{variable.value()} {}
  Arguments(std::initializer_list<Tensor> tensors) : list_(tensors) {}
  Arguments(std::vector<Tensor> tensors) : list_(std::move(tensors)) {}
  Arguments(const std::vector<Variable>& variables) : list_(variables.begin(), variables.end()) {}

 private:
  friend const detail::Tensors& detail::list_of(const Arguments& arguments);

  std::vector<Tensor> list_;
};

namespace detail {

inline const Tensors& list_of(const Arguments& arguments) { return arguments.list_; }

[[noreturn]] TAPEGRAD_API void refuse_argument_count(std::string_view op, std::size_t given, std::size_t taken);

template <class Function, class... Taken>
constexpr std::size_t count_parameters() {
  if constexpr (sizeof...(Taken) > 12) {
    return 0;
  } else if constexpr (std::is_invocable_v<Function&, const Taken&...>) {
    return sizeof...(Taken);
  } else {
    return count_parameters<Function, Taken..., Tensor>();
  }
}

/// How many tensors `Function` takes, or 0 if it takes a vector.
template <class Function>
inline constexpr std::size_t arity_of = count_parameters<std::remove_reference_t<Function>, Tensor>();

template <class Function>
concept TakesTensors = arity_of<Function> > 0 || std::is_invocable_v<Function&, const Tensors&>;

template <class Function>
auto call_with(std::string_view op, Function& function, const Tensors& arguments) {
  static_assert(TakesTensors<Function>, "the function must take tensors or a vector of them");
  if constexpr (arity_of<Function> == 0) {
    return function(arguments);
  } else {
    if (arguments.size() != arity_of<Function>) refuse_argument_count(op, arguments.size(), arity_of<Function>);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return function(arguments[I]...);
    }(std::make_index_sequence<arity_of<Function>>());
  }
}

/// A tensor, or a vector, array, pair or tuple of them, as a list.
template <class Values>
Tensors as_list(const Values& values) {
  if constexpr (std::convertible_to<Values, Tensor>) {
    return {Tensor(values)};
  } else if constexpr (requires { values.begin(); }) {
    return Tensors(values.begin(), values.end());
  } else {
    return std::apply([](const auto&... each) { return Tensors{Tensor(each)...}; }, values);
  }
}

/// The only item of `list` if `One`, or else the list.
template <bool One, class Item>
auto one_or_all(std::vector<Item> list) {
  if constexpr (One) {
    return Item(std::move(list.front()));
  } else {
    return list;
  }
}

template <std::size_t>
using Nth = Tensor;

template <class Body, std::size_t... I>
struct FixedArity {
  auto operator()(const Nth<I>&... arguments) const { return body({arguments...}); }

  mutable Body body;  // the user's function may have state, as in a std::function
};

template <class Body>
struct AnyArity {
  auto operator()(const Tensors& arguments) const { return body(arguments); }

  mutable Body body;
};

/// A function with the parameters of `Function`, so that transforms compose, that passes them to `body` as a list.
template <class Function, class Body>
auto with_parameters_of(Body body) {
  if constexpr (arity_of<Function> == 0) {
    return AnyArity<Body>{std::move(body)};
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return FixedArity<Body, I...>{std::move(body)};
    }(std::make_index_sequence<arity_of<Function>>());
  }
}

template <class Function>
using ResultOf = decltype(call_with({}, std::declval<Function&>(), {}));

}  // namespace detail
}  // namespace tapegrad

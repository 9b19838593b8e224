// A row of the op table. From one row, table.cpp checks values, derivatives of every order and mode, layouts,
// dtypes and errors. The expected values are PyTorch's, which store_expected.py keeps in expected/.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace tapegrad::testing {

/// Where an op is smooth and well conditioned. Integers are drawn from [low, high).
struct Domain {
  double low = -2;
  double high = 2;
};
inline constexpr Domain positive{0.3, 3};

/// One input of a sample. A floating one is tried in both precisions, and differentiated by.
struct Argument {
  Shape shape;
  Domain domain = {};
  DType dtype = float64;
  /// Whether an undefined tensor leaves it out, rather than being refused.
  bool is_optional = false;
};
inline Argument integers(const Shape& shape, double low, double high, DType dtype = int64) {
  return {shape, {low, high}, dtype};
}
inline Argument booleans(const Shape& shape) { return {shape, {0, 2}, boolean}; }

using Sample = std::vector<Argument>;
using In = const std::vector<Tensor>&;

/// Inputs that must be refused, with part of the message.
struct Refusal {
  std::function<Tensor()> call;
  std::string message;
};

struct Row {
  /// The op's name, and then after a space whatever tells its rows apart.
  std::string name;
  std::function<Tensor(In)> call;
  /// The same in Python, of tensors a, b, c, ...; `torch`, `F` (torch.nn.functional) and `math` are in scope, with the
  /// functions of spellings/<family>.py if there is one.
  std::string torch;
  std::vector<Sample> samples;
  std::vector<Refusal> refusals = {};
  /// Primitives that have no public name, and that this row or its derivatives run.
  std::vector<std::string> covers = {};
  /// False where the value is not what is differentiated, as for stop_gradient: differences are then not taken.
  bool matches_differences = true;
  /// False where equal rows leave the domain, as they make a matrix singular.
  bool takes_repeated_rows = true;
};

using Rows = std::vector<Row>;

/// A file in rows/ defines one of these, named as it is. Rows are made on first use.
struct Family {
  Family(std::string family_name, Rows (*make_rows)());

  std::string name;
  Rows (*rows)();
};
const std::vector<const Family*>& families();

/// Rank 0, empty, less than a vector, several vectors with a tail, and large enough to be planned.
std::vector<Sample> unary_samples(Domain domain = {});
/// Equal shapes as above, and each way of broadcasting.
std::vector<Sample> binary_samples(Domain first = {}, Domain second = {});
/// One sample of one floating argument for each shape.
std::vector<Sample> shapes(const std::vector<Shape>& list, Domain domain = {});
std::vector<Sample> operator+(std::vector<Sample> a, const std::vector<Sample>& b);

/// A row for a function of one tensor, or of two that broadcast. Unless `takes_integers`, it must refuse them.
Row unary_row(const std::string& name, std::function<Tensor(Tensor)> function, std::string torch, Domain domain = {},
              bool takes_integers = false);
Row binary_row(const std::string& name, Tensor (*function)(const Operand&, const Operand&), std::string torch,
               Domain first = {}, Domain second = {}, bool takes_integers = true);

/// The elements of several results in one vector, as `flat(...)` gives them in Python.
Tensor flat(const std::vector<Tensor>& results);

/// Repeatable values for an argument, which float32 holds exactly. They owe nothing to the library's generator.
Tensor draw(const Argument& argument, std::uint64_t seed);
std::uint64_t seed_of(const std::string& text);

/// The inputs of a sample, and the cotangent of its result.
std::vector<Tensor> inputs_of(const Row& row, std::size_t sample);
Tensor cotangent_of(const Row& row, const Shape& shape);

}  // namespace tapegrad::testing

#include <functional>
#include <limits>

#include "cpu/simd/fold.hpp"
#include "cpu/simd/install.hpp"
#include "cpu/simd/vector_math.hpp"
#include "device/formulas/arithmetic.hpp"
#include "device/formulas/precision.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

using kernel::Add;
using kernel::ChainMultiply;
using kernel::RowFunction;
using kernel::RowsTask;

template <class T>
constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
constexpr T nearly_certain = kernel::nearly_certain;

// One row of a task, whose operands it finds in each of their layouts.
template <class T>
struct Row {
  const RowsTask& task;
  std::int64_t index, length;

  const T* shared(std::size_t operand) const { return static_cast<const T*>(task.inputs[operand]); }
  const T* input(std::size_t operand) const { return shared(operand) + index * length; }
  T number(std::size_t operand) const { return shared(operand)[index]; }
  std::int64_t label() const { return static_cast<const std::int64_t*>(task.inputs[1])[index]; }
  T* output() const { return static_cast<T*>(task.output) + index * length; }
  T& loss() const { return static_cast<T*>(task.output)[index]; }

  /// How much of the row causal attention sees.
  std::int64_t visible() const {
    const std::int64_t query = index < task.queries ? index : task.queries > 0 ? index % task.queries : length;
    return std::min(task.first_query + query + 1, length - task.padding);
  }

  Vector<T> sum(const auto& term) const { return fold<Add>(length, T(0), term); }
  Vector<T> mean(const auto& term) const { return sum(term) / length; }
};

template <class T>
Vector<T> absorbing(Vector<T> a, Vector<T> b) {
  return kernel::AbsorbingMultiply::of(a, b);
}

template <class T>
auto elements_of(const T* x) {
  return [x](std::int64_t at, auto n) { return load(x + at, n); };
}

template <class T>
void write(T* y, std::int64_t length, const auto& value) {
  for_each_vector<T>(length, [&](std::int64_t at, auto n) { value(at, n).store(y + at, n); });
}

// Writes the first `visible` elements of the row's output, and zeros after them.
template <class T>
void write_and_clear(Row<T> row, std::int64_t visible, const auto& value) {
  using V = Vector<T>;
  T* const y = row.output();
  for_each_vector<T>(row.length, [&](std::int64_t at, auto n) {
    const V result = at + n <= visible ? value(at, n)
                     : at < visible    ? select(V::first_lanes(visible - at), value(at, n), V(0))
                                       : V(0);
    result.store(y + at, n);
  });
}

template <class T>
Vector<T> largest_of(const T* x, std::int64_t length) {
  return fold<kernel::Maximum>(length, -infinity<T>, elements_of(x));
}

// Writes exp(x - largest), and returns its sum.
template <class T>
Vector<T> write_powers(T* y, const T* x, std::int64_t length, Vector<T> largest) {
  return fold<Add>(length, T(0), [&](std::int64_t at, auto n) {
    const Vector<T> power = exp(load(x + at, n, largest) - largest);
    power.store(y + at, n);
    return power;
  });
}

// Takes a logit of the row to minus the logarithm of its probability.
template <class T>
auto surprisal_in(Row<T> row) {
  using V = Vector<T>;
  const T* x = row.input(0);
  const Vector<T> largest = largest_of(x, row.length);
  const auto shifted = [&](std::int64_t at, auto n) { return load(x + at, n, largest) - largest; };
  // Added to the largest's own power of 1, small ones would be rounded away.
  const V ties = row.sum([&](std::int64_t at, auto n) { return select(shifted(at, n) == 0, V(1), V(0)); }) - 1;
  const V lesser =
      row.sum([&](std::int64_t at, auto n) { return select(shifted(at, n) == 0, V(0), exp(shifted(at, n))); });
  const V rest = log1p(ties + lesser);
  // Added to a huge `largest` first, the rest would be rounded away.
  return [=](Vector<T> logit) { return (largest - logit) + rest; };
}

// The place of the first element above `bound`, or -1.
template <class T>
std::int64_t find_above(const T* x, std::int64_t length, T bound) {
  constexpr std::int64_t size = Vector<T>::size;
  for (std::int64_t at = 0; at < length; at += size) {
    if (!any((at + size <= length ? Vector<T>::load(x + at) : Vector<T>::load(x + at, length - at, bound)) > bound))
      continue;
    while (!(x[at] > bound)) ++at;
    return at;
  }
  return -1;
}

// A gradient by logits sums to 0. At a class that is nearly `certain`, if there is one, its formula cancels, so there
// it is made minus the sum of the others. An infinity or a NaN stays as it is, and so does a zero, with its sign.
template <class T>
void balance(Row<T> row, std::int64_t certain) {
  if (certain < 0) return;
  T* const gradient = row.output();
  const T given = std::exchange(gradient[certain], T(0));
  const T others = row.sum(elements_of(gradient)).first();
  gradient[certain] = std::abs(given) < infinity<T> && others != 0 ? -others : given;
}

template <class T>
void softmax(Row<T> row) {
  T* y = row.output();
  const Vector<T> total = write_powers(y, row.input(0), row.length, largest_of(row.input(0), row.length));
  write(y, row.length, [&](std::int64_t at, auto n) { return load(y + at, n) / total; });
}

template <class T, class Product>
void softmax_backward(Row<T> row) {
  const auto incoming = elements_of(row.input(0));
  const auto y = elements_of(row.input(1));
  const std::int64_t visible = row.visible();
  const Vector<T> mean =
      fold<Add>(visible, T(0), [&](std::int64_t at, auto n) { return Product::of(incoming(at, n), y(at, n)); });
  write_and_clear(row, visible, [&](std::int64_t at, auto n) { return Product::of(incoming(at, n) - mean, y(at, n)); });
  balance(row, find_above(row.input(1), visible, nearly_certain<T>));
}

template <class T>
void log_softmax(Row<T> row) {
  const auto x = elements_of(row.input(0));
  const auto surprisal = surprisal_in(row);
  write(row.output(), row.length, [&](std::int64_t at, auto n) { return Vector<T>(0) - surprisal(x(at, n)); });
}

template <class T>
void log_softmax_backward(Row<T> row) {
  const auto incoming = elements_of(row.input(0));
  const auto y = elements_of(row.input(1));
  const Vector<T> total = row.sum(incoming);
  write(row.output(), row.length,
        [&](std::int64_t at, auto n) { return incoming(at, n) - ChainMultiply::of(total, exp(y(at, n))); });
  balance(row, find_above(row.input(1), row.length, std::log(nearly_certain<T>)));
}

// Newton's method finds the threshold above which the excesses sum to 1. That sum is convex and piecewise linear, so
// each step from below drops an element or is the last, and no sorting is needed.
template <class T>
void sparsemax(Row<T> row) {
  using V = Vector<T>;
  const T* x = row.input(0);
  const V largest = largest_of(x, row.length);
  const auto shifted = [&](std::int64_t at, auto n) { return load(x + at, n) - largest; };
  V threshold = -1;
  while (true) {
    const auto sum_above = [&](const auto& term) {
      return row.sum([&](std::int64_t at, auto n) { return select(shifted(at, n) > threshold, term(at, n), V(0)); });
    };
    const V next = (sum_above(shifted) - 1) / sum_above([](std::int64_t, auto) { return V(1); });
    if (!any(next > threshold)) break;
    threshold = next;
  }
  write(row.output(), row.length,
        [&](std::int64_t at, auto n) { return kernel::Maximum::of(shifted(at, n) - threshold, V(0)); });
}

template <class T>
void attention_weights(Row<T> row) {
  using V = Vector<T>;
  const T* x = row.input(0);
  T* y = row.output();
  const std::int64_t visible = row.visible();
  const V largest = largest_of(x, visible);
  if (largest.first() == -infinity<T>) return write_and_clear(row, 0, elements_of(y));
  // Whole vectors are written, as reading back a part of one stalls.
  const std::int64_t whole = visible / V::size * V::size;
  V total = write_powers(y, x, whole, largest);
  if (whole < visible) {
    const V powers = exp(load(x + whole, visible - whole, largest) - largest);
    powers.store(y + whole, std::min(V::size, row.length - whole));
    total = total + across_lanes<Add>(select(V::first_lanes(visible - whole), powers, V(0)));
  }
  const V share = 1 / total;
  write_and_clear(row, visible, [&](std::int64_t at, auto n) { return load(y + at, n) * share; });
}

template <class T>
void softmax_cross_entropy(Row<T> row) {
  const auto x = elements_of(row.input(0));
  const auto target = elements_of(row.input(1));
  const auto surprisal = surprisal_in(row);
  row.loss() = row.sum([&](std::int64_t at, auto n) { return absorbing(target(at, n), surprisal(x(at, n))); }).first();
}

template <class T>
void softmax_cross_entropy_backward(Row<T> row) {
  const auto target = elements_of(row.input(1));
  const Vector<T> incoming = row.number(2);
  const Vector<T> mass = row.sum(target);
  T* y = row.output();
  const Vector<T> total = write_powers(y, row.input(0), row.length, largest_of(row.input(0), row.length));
  const std::int64_t certain = find_above(y, row.length, nearly_certain<T> * total.first());
  write(y, row.length, [&](std::int64_t at, auto n) {
    return ChainMultiply::of(incoming, absorbing(mass, load(y + at, n) / total) - target(at, n));
  });
  balance(row, certain);
}

template <class T>
void sparse_softmax_cross_entropy(Row<T> row) {
  row.loss() = surprisal_in(row)(row.input(0)[row.label()]).first();
}

template <class T>
void sparse_softmax_cross_entropy_backward(Row<T> row) {
  const Vector<T> incoming = row.number(2);
  T* y = row.output();
  const Vector<T> total = write_powers(y, row.input(0), row.length, largest_of(row.input(0), row.length));
  const bool is_certain = y[row.label()] > nearly_certain<T> * total.first();
  const Vector<T> at_label = ChainMultiply::of(incoming, Vector<T>(y[row.label()]) / total - 1);
  write(y, row.length, [&](std::int64_t at, auto n) { return ChainMultiply::of(incoming, load(y + at, n) / total); });
  y[row.label()] = at_label.first();
  if (is_certain) balance(row, row.label());
}

template <class T>
Vector<T> sigmoid_cross_entropy(Vector<T> x, Vector<T> target) {
  const Vector<T> disagreement = select(x >= 0, 1 - target, target);
  return absorbing(abs(x), disagreement) + log1p(exp(-abs(x)));
}

template <class T>
Vector<T> sigmoid_cross_entropy_backward(Vector<T> x, Vector<T> target, Vector<T> incoming) {
  const Vector<T> odds = exp(-abs(x));
  const Vector<T> doubt = odds / (1 + odds);
  return ChainMultiply::of(incoming, select(x >= 0, (1 - target) - doubt, doubt - target));
}

// A row as a norm sees it. The mean is taken off in two parts, because one number cannot hold enough of a large one.
// If the squares leave the range of `T`, the row is measured again after a change of scale.
template <class T, bool Centered>
struct Standardized {
  explicit Standardized(Row<T> row) : x(row.input(0)) {
    const Vector<T> total = measure(row) + row.task.epsilon;
    const T rescue = kernel::rescue_for(total.first(), rough_mean.first());
    factor = gain = 1 / sqrt(total);
    if (rescue == 1) return;
    rescaling = rescue;
    gain = 1 / kernel::rescaled_deviation(measure(row).first(), row.task.epsilon, rescue);
    factor = gain * rescaling;
  }

  // Finds the mean, and gives the variance.
  Vector<T> measure(Row<T> row) {
    if constexpr (Centered) {
      rough_mean = row.mean([this](std::int64_t at, auto n) { return load(x + at, n) * rescaling; });
      rest_of_mean = row.mean([this](std::int64_t at, auto n) { return shifted(at, n); });
    }
    return row.mean([this](std::int64_t at, auto n) { return kernel::Square::of(centered(at, n)); });
  }

  Vector<T> shifted(std::int64_t at, auto n) const { return multiply_add(load(x + at, n), rescaling, -rough_mean); }
  Vector<T> centered(std::int64_t at, auto n) const {
    return Centered ? shifted(at, n) - rest_of_mean : load(x + at, n) * rescaling;
  }
  Vector<T> operator()(std::int64_t at, auto n) const { return centered(at, n) * gain; }

  const T* x;
  Vector<T> rescaling = 1, rough_mean = 0, rest_of_mean = 0;
  Vector<T> gain = 0, factor = 0;  // one over the standard deviation, of the rescaled row and of the row itself
};

template <class T, bool Centered>
void norm(Row<T> row) {
  const Standardized<T, Centered> z(row);
  const auto scale = elements_of(row.shared(1));
  const auto offset = elements_of(row.shared(2));
  write(row.output(), row.length, [&](std::int64_t at, auto n) {
    return Centered ? multiply_add(z(at, n), scale(at, n), offset(at, n)) : z(at, n) * scale(at, n);
  });
}

template <class T>
void add_to_partial_sum(Row<T> row, std::size_t which, const auto& term) {
  if (!row.task.partial_sums[which]) return;
  T* total = static_cast<T*>(row.task.partial_sums[which]) + row.index / kernel::rows_per_partial_sum * row.length;
  if (row.index % kernel::rows_per_partial_sum == 0) return write(total, row.length, term);
  write(total, row.length, [&](std::int64_t at, auto n) { return load(total + at, n) + term(at, n); });
}

template <class T, bool Centered>
void norm_backward(Row<T> row) {
  const Standardized<T, Centered> z(row);
  const auto scale = elements_of(row.shared(1));
  const auto incoming = elements_of(row.input(2));
  const auto chain = [&](const auto& times, bool may_decline) {
    const auto scaled = [&](std::int64_t at, auto n) { return times(incoming(at, n), scale(at, n)); };
    const Vector<T> shift = Centered ? row.mean(scaled) : Vector<T>(0);
    const Vector<T> stretch = row.mean([&](std::int64_t at, auto n) { return times(scaled(at, n), z(at, n)); });
    if (may_decline && !(abs(shift + stretch).first() < infinity<T>)) return false;
    write(row.output(), row.length,
          [&](std::int64_t at, auto n) { return times(scaled(at, n) - shift - times(stretch, z(at, n)), z.factor); });
    add_to_partial_sum(row, 0, [&](std::int64_t at, auto n) { return times(incoming(at, n), z(at, n)); });
    return true;
  };
  // Plain products are quicker, and differ only where something is not finite.
  if (!chain(std::multiplies<Vector<T>>(), true)) chain(absorbing<T>, false);
  add_to_partial_sum(row, 1, incoming);
}

template <class T, void (*Compute)(Row<T>)>
[[gnu::flatten]] void each_row(const RowsTask& task, std::int64_t first, std::int64_t last) {
  for (std::int64_t index = first; index < last; ++index) Compute({task, index, task.length});
}

// Rows of one element share a vector.
template <class T, auto Compute, std::size_t... Operand>
[[gnu::flatten]] void each_unit_row(const RowsTask& task, std::int64_t first, std::int64_t last) {
  const std::array inputs{static_cast<const T*>(task.inputs[Operand]) + first...};
  write(static_cast<T*>(task.output) + first, last - first,
        [&](std::int64_t at, auto n) { return Compute(load(inputs[Operand] + at, n)...); });
}

template <class T>
void install_for(KernelTable& table) {
  const auto entry = [&](RowFunction function) -> auto& {
    return table.rows[static_cast<std::size_t>(function)][column_of<T>];
  };
  entry(RowFunction::softmax) = each_row<T, softmax<T>>;
  entry(RowFunction::softmax_backward) = each_row<T, softmax_backward<T, ChainMultiply>>;
  entry(RowFunction::attention_weights_backward) = each_row<T, softmax_backward<T, kernel::AbsorbingMultiply>>;
  entry(RowFunction::log_softmax) = each_row<T, log_softmax<T>>;
  entry(RowFunction::log_softmax_backward) = each_row<T, log_softmax_backward<T>>;
  entry(RowFunction::sparsemax) = each_row<T, sparsemax<T>>;
  entry(RowFunction::attention_weights) = each_row<T, attention_weights<T>>;
  entry(RowFunction::softmax_cross_entropy) = each_row<T, softmax_cross_entropy<T>>;
  entry(RowFunction::softmax_cross_entropy_backward) = each_row<T, softmax_cross_entropy_backward<T>>;
  entry(RowFunction::sparse_softmax_cross_entropy) = each_row<T, sparse_softmax_cross_entropy<T>>;
  entry(RowFunction::sparse_softmax_cross_entropy_backward) = each_row<T, sparse_softmax_cross_entropy_backward<T>>;
  entry(RowFunction::sigmoid_cross_entropy) = each_unit_row<T, sigmoid_cross_entropy<T>, 0, 1>;
  entry(RowFunction::sigmoid_cross_entropy_backward) = each_unit_row<T, sigmoid_cross_entropy_backward<T>, 0, 1, 2>;
  entry(RowFunction::layer_norm) = each_row<T, norm<T, true>>;
  entry(RowFunction::layer_norm_backward) = each_row<T, norm_backward<T, true>>;
  entry(RowFunction::rms_norm) = each_row<T, norm<T, false>>;
  entry(RowFunction::rms_norm_backward) = each_row<T, norm_backward<T, false>>;
}

}  // namespace

[[gnu::flatten]] void install_rows(KernelTable& table) {
  install_for<float>(table);
  install_for<double>(table);
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA

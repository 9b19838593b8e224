#include "import/math/bands.hpp"

#include <algorithm>
#include <vector>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "core/fail.hpp"

namespace tapegrad::importer {
namespace {

using detail::fail;

constexpr std::string_view subject = "band";

// `shape` with `last` in place of its last `count` lengths.
Shape ending_in(const Shape& shape, int count, const Shape& last) {
  Shape result(shape.begin(), shape.end() - count);
  for (const std::int64_t length : last) result.push_back(length);
  return result;
}

// Where a band lies in the matrices of a shape, and in its packed form.
struct Layout {
  Layout(const Tensor& x, const Band& diagonals) : band(diagonals) {
    detail::check_rank_at_least(subject, x, 2);
    rows = x.shape()[-2];
    columns = x.shape()[-1];
    const auto exists = [&](std::int64_t offset) { return offset == 0 || (offset > -rows && offset < columns); };
    if (band.lowest > band.highest || !exists(band.lowest) || !exists(band.highest)) {
      fail<ValueError>(subject, "the matrices of ", x, " have no diagonals from ", band.lowest, " up to ", band.highest,
                       ".");
    }
    longest =
        std::min(rows + std::min<std::int64_t>(band.highest, 0), columns - std::max<std::int64_t>(band.lowest, 0));
    packed = ending_in(x.shape(), 2, band.count() == 1 ? Shape{longest} : Shape{band.count(), longest});
  }

  Tensor lengths(const Tensor& offsets) const {
    return minimum(rows + minimum(offsets, 0), columns - maximum(offsets, 0));
  }

  // How much padding comes before each of those diagonals.
  Tensor indents(const Tensor& offsets) const {
    const Tensor spare = longest - lengths(offsets);
    return spare * where(offsets > 0, tensor<std::int64_t>(band.upper_to_right), band.lower_to_right ? 1 : 0);
  }

  Band band;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t longest = 0;
  Shape packed;
};

// The elements of the last `count` axes of `x` at row-major `places`, or `otherwise` where they are not `wanted`.
Tensor picked(const Tensor& x, int count, const Tensor& places, const Tensor& wanted, const Operand& otherwise) {
  return where(wanted, take(reshape(x, ending_in(x.shape(), count, {-1})), where(wanted, places, 0), -1), otherwise);
}

void check_system(const Tridiagonal& a, const Tensor& x) {
  detail::check_rank_at_least("tridiagonal", x, 2);
  for (const Tensor* diagonal : {&a.above, &a.main, &a.below}) {
    if (diagonal->shape() != ending_in(x.shape(), 1, {})) {
      fail<ShapeError>("tridiagonal", "the diagonal ", *diagonal, " needs an element for each row of ", x, ".");
    }
  }
}

}  // namespace

Tensor pack_band(const Tensor& x, const Band& band, const Operand& padding) {
  const Layout layout(x, band);
  if (band.count() == 1) return diagonal(x, band.lowest);
  if (x.size() == 0) return zeros(layout.packed, x.dtype());
  const Tensor offsets = expand_dims(arange(band.highest, band.lowest - 1, -1, int64), 1);
  const Tensor along = arange(layout.longest, int64) - layout.indents(offsets);
  const Tensor places = (along - minimum(offsets, 0)) * layout.columns + along + maximum(offsets, 0);
  return picked(x, 2, places, along >= 0 && along < layout.lengths(offsets), padding);
}

Tensor with_band(const Tensor& x, const Band& band, const Tensor& packed) {
  const Layout layout(x, band);
  if (packed.shape() != layout.packed) {
    fail<ShapeError>(subject, "the diagonals from ", band.lowest, " up to ", band.highest, " of ", x,
                     " have the shape ", layout.packed, ", but are given as ", packed, ".");
  }
  if (x.size() == 0) return x;
  const Tensor row = expand_dims(arange(layout.rows, int64), 1);
  const Tensor column = arange(layout.columns, int64);
  const Tensor offsets = column - row;
  if (band.count() == 1) return picked(packed, 1, minimum(row, column), offsets == band.lowest, x);
  const Tensor places = (band.highest - offsets) * layout.longest + layout.indents(offsets) + minimum(row, column);
  return picked(packed, 2, places, offsets >= band.lowest && offsets <= band.highest, x);
}

Tensor unpack_band(const Tensor& packed, const Band& band, std::int64_t rows, std::int64_t columns,
                   const Tensor& padding) {
  const int axes = band.count() == 1 ? 1 : 2;
  detail::check_rank_at_least(subject, packed, axes);
  const std::int64_t least_rows = packed.shape()[-1] - std::min<std::int64_t>(band.highest, 0);
  const std::int64_t least_columns = packed.shape()[-1] + std::max<std::int64_t>(band.lowest, 0);
  if (rows == -1 && columns == -1) rows = columns = std::max(least_rows, least_columns);
  const Shape matrix{rows == -1 ? least_rows : rows, columns == -1 ? least_columns : columns};
  return with_band(broadcast_to(padding, ending_in(packed.shape(), axes, matrix)), band, packed);
}

Tensor tridiagonal_product(const Tridiagonal& a, const Tensor& x) {
  check_system(a, x);
  const SliceIndex leading = range(0, -1);
  const SliceIndex trailing = range(1, {});
  const auto term = [&](const Tensor& diagonal, SliceIndex rows, SliceIndex neighbours) {
    return slice(diagonal, ellipsis(), rows, newaxis()) * slice(x, ellipsis(), neighbours, all());
  };
  const Tensor none = zeros_like(slice(x, ellipsis(), range(0, 1), all()));
  return term(a.main, all(), all()) + concatenate({term(a.above, leading, trailing), none}, -2) +
         concatenate({none, term(a.below, trailing, leading)}, -2);
}

Tensor tridiagonal_solve(const Tridiagonal& a, const Tensor& b) {
  check_system(a, b);
  if (b.size() == 0) return b;
  // An equation is three neighbouring coefficients, and then its right-hand sides.
  const Tensor above = where(arange(b.shape()[-2], int64) < b.shape()[-2] - 1, a.above, 0);
  std::vector<Tensor> equations = unstack(concatenate({stack({a.below, a.main, above}, -1), b}, -1), -2);
  const auto coefficient = [](const Tensor& equation, int place) {
    return slice(equation, ellipsis(), range(place, place + 1));
  };
  const auto sides = [](const Tensor& equation) { return slice(equation, ellipsis(), range(3, {})); };
  const Tensor zero = zeros_like(coefficient(equations[0], 0));
  const auto without_first = [&](const Tensor& equation) {
    return concatenate({slice(equation, ellipsis(), range(1, 3)), zero, sides(equation)}, -1);
  };

  equations[0] = without_first(equations[0]);
  for (std::size_t i = 1; i < equations.size(); ++i) {
    const Tensor exchange = abs(coefficient(equations[i], 0)) > abs(coefficient(equations[i - 1], 0));
    const Tensor pivot = where(exchange, equations[i], equations[i - 1]);
    const Tensor other = where(exchange, equations[i - 1], equations[i]);
    equations[i - 1] = pivot;
    equations[i] = without_first(other - coefficient(other, 0) / coefficient(pivot, 0) * pivot);
  }

  std::vector<Tensor> x(equations.size() + 2, zero);
  for (std::size_t i = equations.size(); i-- > 0;) {
    const Tensor& equation = equations[i];
    x[i] = (sides(equation) - coefficient(equation, 1) * x[i + 1] - coefficient(equation, 2) * x[i + 2]) /
           coefficient(equation, 0);
  }
  x.resize(equations.size());
  return stack(x, -2);
}

}  // namespace tapegrad::importer

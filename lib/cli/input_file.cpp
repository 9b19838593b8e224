#include "cli/input_file.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include <tapegrad/io/npy.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "cli/failure.hpp"

namespace tapegrad::cli {
namespace {

using Lengths = std::vector<std::int64_t>;

constexpr std::int64_t most_rows_in_one_read = 1 << 16;

bool is_free(std::int64_t length) { return length < 0; }

std::string describe(const Lengths& lengths) {
  std::string list;
  for (const std::int64_t length : lengths) list += (list.empty() ? "" : ", ") + (is_free(length) ? "?" : text(length));
  return '[' + list + ']';
}

bool fits(const Shape& shape, const Lengths& wanted) {
  return std::ranges::equal(shape, wanted,
                            [](std::int64_t has, std::int64_t want) { return is_free(want) || has == want; });
}

std::int64_t infinities_in(const Tensor& x) { return count_nonzero(isinf(x)).item<std::int64_t>(); }

/// The axes after the first, which one row of a table fills.
struct Row {
  std::int64_t fixed_size = 1;
  int free_axes = 0;
};

Row row_of(const Lengths& lengths) {
  Row row;
  for (std::size_t axis = 1; axis < lengths.size(); ++axis) {
    if (is_free(lengths[axis])) {
      ++row.free_axes;
    } else if (__builtin_mul_overflow(row.fixed_size, lengths[axis], &row.fixed_size)) {
      row.fixed_size = std::numeric_limits<std::int64_t>::max();
    }
  }
  return row;
}

}  // namespace

std::optional<std::int64_t> columns_for(const PartialShape& shape) {
  // A vector of fixed length may be a row or a column.
  if (!shape || (shape->size() == 1 && shape->front() > 1)) return std::nullopt;
  const Row row = row_of(*shape);
  return row.free_axes == 0 && row.fixed_size > 0 ? std::optional(row.fixed_size) : std::nullopt;
}

InputFile::InputFile(const Path& path, const TensorSpec& spec, std::string role, const CsvSettings& settings,
                     Console& console)
    : name_(name_of_input(path)), role_(std::move(role)), shape_(spec.shape) {
  if (format_of(path) == Format::npy) {
    pending_ = io::read_npy(path);
    if (spec.dtype) pending_ = converted(pending_, *spec.dtype, console);
  } else {
    io::CsvOptions csv = settings.options;
    csv.dtype = spec.dtype.value_or(float32);
    csv.columns = columns_for(shape_);
    reader_.emplace(path, csv, settings.choose);
    pending_ = zeros({0, reader_->columns()}, csv.dtype);
  }
}

Tensor InputFile::converted(const Tensor& array, DType dtype, Console& console) const {
  if (array.dtype() == dtype) return array;
  if (!(is_floating(array.dtype()) && is_floating(dtype)) && !(is_integer(array.dtype()) && is_integer(dtype))) {
    fail<DTypeError>(name_, " holds ", array.dtype(), ", but ", role_, " must be ", dtype,
                     ". Convert it with NumPy's astype.");
  }
  Tensor result = unchecked_cast(array, dtype);
  if (is_integer(dtype) ? result.to_vector<std::int64_t>() != array.to_vector<std::int64_t>()
                        : infinities_in(result) > infinities_in(array)) {
    fail<ValueError>(name_, " holds ", array.dtype(), " values beyond the range of ", dtype, ", the dtype of ", role_,
                     is_integer(dtype) ? "." : ". Compute in float64 with --float64.");
  }
  console.note(text(name_, " is converted from ", array.dtype(), " to ", dtype, " for ", role_, '.'));
  return result;
}

bool InputFile::has_batch_axis() const {
  return pending_.rank() > 0 && (!shape_ || (!shape_->empty() && is_free(shape_->front())));
}

std::int64_t InputFile::row_size() const {
  return row_of(Lengths(pending_.shape().begin(), pending_.shape().end())).fixed_size;
}

std::int64_t InputFile::rows_left(std::int64_t limit) {
  if (pending_.rank() == 0) return 1;
  std::vector<Tensor> parts = {pending_};
  std::int64_t rows = pending_.shape()[0];
  while (reader_ && rows < limit) {
    Tensor part = reader_->read(std::min(limit - rows, most_rows_in_one_read));
    if (part.shape()[0] == 0) break;
    rows += part.shape()[0];
    parts.push_back(std::move(part));
  }
  if (parts.size() > 1) pending_ = concatenate(parts);
  return std::min(rows, limit);
}

std::optional<double> InputFile::progress() const {
  if (reader_) return reader_->progress();
  return static_cast<double>(taken_) / static_cast<double>(taken_ + pending_.shape()[0]);
}

Tensor InputFile::peek(std::int64_t rows) {
  rows = rows_left(rows);
  return pending_.rank() == 0 ? pending_ : slice(pending_, range(0, rows));
}

Tensor InputFile::take(std::int64_t rows) {
  Tensor part = peek(rows);
  if (part.rank() == 0) return part;
  taken_ += part.shape()[0];
  pending_ = slice(pending_, range(part.shape()[0], {}));
  return part;
}

Tensor InputFile::shaped(const Tensor& rows, const PartialShape& wanted) const {
  if (!wanted) return rows;
  if (is_csv()) return reshape(rows, shape_for_table(rows, *wanted));
  if (!fits(rows.shape(), *wanted)) {
    Shape whole = rows.shape();
    if (!whole.empty()) whole[0] = taken_ + pending_.shape()[0];
    fail<ShapeError>(name_, " has the shape ", whole, ", but ", role_, " must be ", describe(*wanted), '.');
  }
  return rows;
}

Shape InputFile::shape_for_table(const Tensor& table, const Lengths& wanted) const {
  const std::int64_t rows = table.shape()[0];
  const std::int64_t columns = table.shape()[1];
  const auto refuse = [&](const auto&... reason) {
    fail<ShapeError>(name_, " does not fit ", role_, ", of shape ", describe(wanted), ": ", reason...);
  };
  if (wanted.empty()) {
    if (table.size() != 1) refuse("it has ", table.size(), " numbers, and a scalar is one.");
    return {};
  }
  if (wanted.size() == 1 && rows == 1 && columns == wanted[0]) return {columns};

  const Row row = row_of(wanted);
  if (row.free_axes > 1) refuse("a row cannot give ", row.free_axes, " free lengths. Use a .npy file.");
  if (row.free_axes == 0 ? columns != row.fixed_size : row.fixed_size == 0 || columns % row.fixed_size != 0) {
    refuse("it has ", counted(columns, "column"), ", not ", row.free_axes == 0 ? "" : "a multiple of ", row.fixed_size,
           '.');
  }
  if (!is_free(wanted[0]) && rows != wanted[0]) refuse("it has ", counted(rows, "row"), ", not ", wanted[0], '.');

  Shape shape{rows};
  for (std::size_t axis = 1; axis < wanted.size(); ++axis) {
    shape.push_back(is_free(wanted[axis]) ? columns / row.fixed_size : wanted[axis]);
  }
  return shape;
}

}  // namespace tapegrad::cli

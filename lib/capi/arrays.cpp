#include "capi/arrays.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <tapegrad/io/detail/host_array.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/view.hpp>

#include "capi/status.hpp"

namespace tapegrad::capi {
namespace {

static_assert(code_of(float32) == TAPEGRAD_FLOAT32 && code_of(float64) == TAPEGRAD_FLOAT64 &&
              code_of(int32) == TAPEGRAD_INT32 && code_of(int64) == TAPEGRAD_INT64 &&
              code_of(uint8) == TAPEGRAD_UINT8 && code_of(boolean) == TAPEGRAD_BOOL);

DType checked_dtype(const void* data, std::size_t length, tapegrad_dtype code, const Role& role) {
  if (data == nullptr && length > 0) {
    refuse(TAPEGRAD_ERROR_NULL, {role.words(), " is NULL, but has a length of ", length, "."});
  }
  if (code < TAPEGRAD_FLOAT32 || code > TAPEGRAD_BOOL) {
    refuse(TAPEGRAD_ERROR_DTYPE,
           {role.words(), " has ", code, " for a dtype. Set it to one such as TAPEGRAD_FLOAT64."});
  }
  return dtype_from(code);
}

void check_kind(DType given, DType own, const Role& role) {
  if (is_floating(given) == is_floating(own)) return;
  refuse(TAPEGRAD_ERROR_DTYPE, {role.words(), " is ", own, ", so its memory cannot be ", given, ". It must be ",
                                is_floating(own) ? "floating." : "integer or boolean."});
}

// It saturates, so that no length matches a size that overflows.
std::int64_t size_of(const Shape& shape) {
  std::int64_t size = 1;
  for (const std::int64_t length : shape) {
    if (__builtin_mul_overflow(size, length, &size)) size = INT64_MAX;
  }
  return size;
}

void check_length(std::size_t length, const Shape& shape, const Role& role) {
  const std::int64_t size = size_of(shape);
  if (length == static_cast<std::size_t>(size)) return;
  refuse(TAPEGRAD_ERROR_LENGTH,
         {role.words(), " needs a length of ", size, " for its shape ", shape, ", but was given ", length, "."});
}

bool has_shape(const tapegrad_array& array) { return array.shape != nullptr || array.rank != 0; }

Shape given_shape(const tapegrad_array& array, const Role& role) {
  if (array.rank < 0 || array.rank > max_rank) {
    refuse(TAPEGRAD_ERROR_SHAPE,
           {role.words(), " has a rank of ", array.rank, ", which is not from 0 to ", max_rank, "."});
  }
  if (array.shape == nullptr)
    refuse(TAPEGRAD_ERROR_NULL, {role.words(), " has a rank of ", array.rank, ", but its shape is NULL."});
  const Shape shape(array.shape, array.shape + array.rank);
  if (std::ranges::any_of(shape, [](std::int64_t length) { return length < 0; })) {
    refuse(TAPEGRAD_ERROR_SHAPE, {role.words(), " has a negative size in its shape ", shape, "."});
  }
  return shape;
}

Shape inferred_shape(std::size_t length, const Role& role) {
  const auto refuse_guessing = [&](const std::string& reason) {
    refuse(TAPEGRAD_ERROR_SHAPE,
           {role.words(), " has ", reason,
            ", so its length does not tell its shape. Pass it in a tapegrad_array with a shape."});
  };
  if (!role.spec.shape) refuse_guessing("a free rank");
  Shape shape(*role.spec.shape);
  const auto is_free = [](std::int64_t size) { return size < 0; };
  const auto free_axis = std::ranges::find_if(shape, is_free) - shape.begin();
  if (free_axis == std::ssize(shape)) return shape;

  shape[free_axis] = 1;
  const auto step = static_cast<std::size_t>(size_of(shape));
  if (step == 0 || std::ranges::any_of(shape, is_free))
    refuse_guessing("the shape " + to_string(Shape(*role.spec.shape)));
  if (length % step != 0) {
    refuse(TAPEGRAD_ERROR_LENGTH, {role.words(), " needs a length that is a multiple of ", step, " for its shape ",
                                   Shape(*role.spec.shape), ", but was given ", length, "."});
  }
  shape[free_axis] = detail::saturated(length / step);
  return shape;
}

Tensor converted(const Tensor& x, DType dtype, const Role& role) {
  const bool narrows = is_integer(x.dtype()) && (dtype == boolean || item_size(dtype) < item_size(x.dtype()));
  if (narrows && x.size() > 0) {
    const std::int64_t least = dtype == int32 ? INT32_MIN : 0;
    const std::int64_t most = dtype == int32 ? INT32_MAX : dtype == uint8 ? UINT8_MAX : 1;
    for (const auto value : {min(x).item<std::int64_t>(), max(x).item<std::int64_t>()}) {
      if (value < least || value > most) {
        refuse(TAPEGRAD_ERROR_VALUE, {role.words(), " holds ", value, ", which does not fit in ", dtype, "."});
      }
    }
  }
  if (x.dtype() == float64 && dtype == float32) Elements(x, float64, role).check_fit_in_float32(role);
  return cast(x, dtype);
}

Tensor copy_of(const tapegrad_array& array, const Shape& shape, DType dtype, const Role& role) {
  const DType given = dtype_from(array.dtype);
  check_kind(given, dtype, role);
  check_length(array.length, shape, role);
  // A caller's true may be any byte but 0.
  Tensor x = detail::copy_from_host(array.data, array.length, given == boolean ? uint8 : given, shape, given);
  return given == dtype ? std::move(x) : converted(x, dtype, role);
}

template <std::size_t Bytes>
void copy_spaced(std::byte* to, const std::byte* from, std::int64_t from_stride, std::int64_t count) {
  constexpr auto bytes = static_cast<std::int64_t>(Bytes);
  for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * bytes, from + i * from_stride * bytes, Bytes);
}

}  // namespace

std::string Role::words() const {
  return std::string(what) + " \"" + spec.name + "\"" + (by ? " by \"" + by->name + "\"" : "");
}

std::string listed(std::span<const TensorSpec> specs, const char* noun) {
  std::string text = std::to_string(specs.size()) + " " + noun + (specs.size() == 1 ? " (" : "s (");
  for (const TensorSpec& spec : specs)
    text.append(&spec == specs.data() ? "\"" : ", \"").append(spec.name).append("\"");
  return text + ")";
}

Tensor read_input(const tapegrad_array& array, const TensorSpec& spec) {
  const Role role{"the input", spec};
  const DType given = checked_dtype(array.data, array.length, array.dtype, role);
  const Shape shape = has_shape(array) ? given_shape(array, role) : inferred_shape(array.length, role);
  return copy_of(array, shape, spec.dtype.value_or(given), role);
}

Tensor read_like(const tapegrad_array& array, const Tensor& like, const Role& role) {
  checked_dtype(array.data, array.length, array.dtype, role);
  if (has_shape(array) && given_shape(array, role) != like.shape()) {
    refuse(TAPEGRAD_ERROR_SHAPE,
           {role.words(), " must have the shape ", like.shape(), ", not ", given_shape(array, role), "."});
  }
  return copy_of(array, like.shape(), like.dtype(), role);
}

void check_buffer(const tapegrad_buffer& buffer, DType dtype, const Shape& shape, const Role& role) {
  check_kind(checked_dtype(buffer.data, buffer.length, buffer.dtype, role), dtype, role);
  check_length(buffer.length, shape, role);
}

Elements::Elements(const Tensor& x, DType dtype, const Role& role) {
  detail::HostArray array = detail::view_on_host(role.what, x.dtype() == dtype ? x : converted(x, dtype, role), dtype);
  if (!array.row_major) {
    array = detail::view_on_host(role.what, reshape(array.owner, {x.size()}), dtype);
    stride_ = array.strides[0];
  }
  owner_ = std::move(array.owner);
  first_ = static_cast<const std::byte*>(array.first);
}

void Elements::check_fit_in_float32(const Role& role) const {
  constexpr double least_overflow = 0x1.ffffffp127;  // halfway from the largest float to 2^128
  const auto* const values = reinterpret_cast<const double*>(first_);
  for (std::int64_t i = 0, size = owner_.size(); i < size; ++i) {
    const double value = values[i * stride_];
    if (std::isgreaterequal(std::abs(value), least_overflow) && std::isfinite(value)) {
      refuse(TAPEGRAD_ERROR_VALUE, {role.words(), " holds ", value,
                                    ", which does not fit in float32. Use float64 for both the model and the memory."});
    }
  }
}

void Elements::copy_to(void* destination) const noexcept {
  if (owner_.size() == 0) return;
  const std::size_t bytes = item_size(owner_.dtype());
  if (stride_ == 1) {
    std::memcpy(destination, first_, static_cast<std::size_t>(owner_.size()) * bytes);
    return;
  }
  const auto copy = bytes == 8 ? copy_spaced<8> : bytes == 4 ? copy_spaced<4> : copy_spaced<1>;
  copy(static_cast<std::byte*>(destination), first_, stride_, owner_.size());
}

}  // namespace tapegrad::capi

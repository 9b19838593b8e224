// Between the caller's memory and tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <tapegrad/tapegrad.h>
#include <tapegrad/import/model.hpp>

namespace tapegrad::capi {

/// What an array or a buffer is for, which is put into words only if it is refused.
struct Role {
  const char* what;  // such as "the Jacobian of"
  const TensorSpec& spec;
  const TensorSpec* by = nullptr;

  /// `the Jacobian of "y" by "x"`.
  std::string words() const;
};

/// `2 inputs ("a", "b")`.
std::string listed(std::span<const TensorSpec> specs, const char* noun);

constexpr tapegrad_dtype code_of(DType dtype) { return static_cast<tapegrad_dtype>(dtype) + 1; }

/// The dtype of an array or a buffer that was checked.
constexpr DType dtype_from(tapegrad_dtype code) { return static_cast<DType>(code - 1); }

/// Whether an array or a buffer is not left out.
bool is_given(const auto& array) { return array.data != nullptr || array.length > 0; }

/// A copy of an input, in the dtype that the model takes.
Tensor read_input(const tapegrad_array& array, const TensorSpec& spec);

/// A copy of weights or of a tangent, in the dtype and the shape of `like`.
Tensor read_like(const tapegrad_array& array, const Tensor& like, const Role& role);

/// Refuses a buffer that cannot take an array of `dtype` and `shape`.
void check_buffer(const tapegrad_buffer& buffer, DType dtype, const Shape& shape, const Role& role);

/// A tensor's elements, evenly spaced in row-major order.
class Elements {
 public:
  /// Converts them to `dtype`, and refuses numbers that do not fit.
  Elements(const Tensor& x, DType dtype, const Role& role);

  /// Refuses a finite number, among these of float64, that would round to an infinity in float32.
  void check_fit_in_float32(const Role& role) const;

  /// Writes them in order.
  void copy_to(void* destination) const noexcept;

 private:
  Tensor owner_;
  const std::byte* first_ = nullptr;
  std::int64_t stride_ = 1;
};

}  // namespace tapegrad::capi

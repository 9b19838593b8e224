// Linear algebra on batches of matrices. It runs on the host in float64, whatever their device and dtype. A matrix that
// is not finite gives NaN throughout its results.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "cpu/linalg/matrix_routines.hpp"

namespace tapegrad::kernel {

/// Whether a singular matrix is an error, or the solver divides by zero and carries on.
enum class IfSingular : bool { fail, divide };

/// The solutions of `a x = b`, or of the transposed systems. Leading axes broadcast.
Tensor solve(std::string_view op, const Tensor& a, const Tensor& b, bool transposed);
Tensor triangular_solve(std::string_view op, const Tensor& a, const Tensor& b, host::Triangle triangle,
                        IfSingular if_singular);
Tensor inverse(std::string_view op, const Tensor& a, IfSingular if_singular);

Tensor determinant(std::string_view op, const Tensor& a);

/// The determinant's sign, and the logarithm of its magnitude.
std::array<Tensor, 2> log_determinant(std::string_view op, const Tensor& a);

/// The derivative of the cofactors of `a` along each of `directions`, which have its shape.
Tensor cofactors(std::string_view op, const Tensor& a, std::span<const Tensor> directions);

/// These take the symmetric part of `a`.
Tensor cholesky(std::string_view op, const Tensor& a);
std::array<Tensor, 2> eigh(std::string_view op, const Tensor& a);
Tensor eigenvalues(std::string_view op, const Tensor& a);

/// The gradient of `cholesky`, from its result and the cotangent of that, which have one shape.
Tensor cholesky_backward(std::string_view op, const Tensor& cotangent, const Tensor& factor);

std::array<Tensor, 2> qr(std::string_view op, const Tensor& a);
std::array<Tensor, 3> svd(std::string_view op, const Tensor& a);
Tensor singular_values(std::string_view op, const Tensor& a);

}  // namespace tapegrad::kernel

#include "device/formulas/bitwise.hpp"

#include <tapegrad/ops/bitwise.hpp>

#include "ops/elementwise.hpp"

namespace tapegrad {
namespace {

using detail::elementwise;

struct BitwiseAnd : builtin::Discrete<BitwiseAnd> {
  static constexpr std::string_view name = "bitwise_and";
  using Kernel = kernel::BitwiseAnd;
};

struct BitwiseOr : builtin::Discrete<BitwiseOr> {
  static constexpr std::string_view name = "bitwise_or";
  using Kernel = kernel::BitwiseOr;
};

struct BitwiseXor : builtin::Discrete<BitwiseXor> {
  static constexpr std::string_view name = "bitwise_xor";
  using Kernel = kernel::BitwiseXor;
};

struct BitwiseInvert : builtin::Discrete<BitwiseInvert> {
  static constexpr std::string_view name = "bitwise_invert";
  using Kernel = kernel::BitwiseInvert;
};

struct BitwiseLeftShift : builtin::Discrete<BitwiseLeftShift> {
  static constexpr std::string_view name = "bitwise_left_shift";
  using Kernel = kernel::BitwiseLeftShift;
};

struct BitwiseRightShift : builtin::Discrete<BitwiseRightShift> {
  static constexpr std::string_view name = "bitwise_right_shift";
  using Kernel = kernel::BitwiseRightShift;
};

}  // namespace

Tensor bitwise_and(const Operand& a, const Operand& b) { return elementwise<BitwiseAnd>(a, b); }
Tensor bitwise_or(const Operand& a, const Operand& b) { return elementwise<BitwiseOr>(a, b); }
Tensor bitwise_xor(const Operand& a, const Operand& b) { return elementwise<BitwiseXor>(a, b); }
Tensor bitwise_left_shift(const Operand& x, const Operand& count) { return elementwise<BitwiseLeftShift>(x, count); }
Tensor bitwise_right_shift(const Operand& x, const Operand& count) { return elementwise<BitwiseRightShift>(x, count); }

Tensor bitwise_invert(Tensor x) {
  if (x.defined() && x.dtype() == boolean) return logical_not(std::move(x));
  return elementwise<BitwiseInvert>(std::move(x));
}

detail::OpList detail::bitwise_ops() {
  return list_ops<BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseInvert, BitwiseLeftShift, BitwiseRightShift>();
}

}  // namespace tapegrad

#include "device/formulas/comparison.hpp"
#include "ops/elementwise.hpp"

namespace tapegrad {
namespace {

using detail::elementwise;

struct Equal : builtin::Discrete<Equal> {
  static constexpr std::string_view name = "equal";
  using Kernel = kernel::Equal;
};

struct NotEqual : builtin::Discrete<NotEqual> {
  static constexpr std::string_view name = "not_equal";
  using Kernel = kernel::NotEqual;
};

struct Less : builtin::Discrete<Less> {
  static constexpr std::string_view name = "less";
  using Kernel = kernel::Less;
};

struct LessEqual : builtin::Discrete<LessEqual> {
  static constexpr std::string_view name = "less_equal";
  using Kernel = kernel::LessEqual;
};

struct Greater : builtin::Discrete<Greater> {
  static constexpr std::string_view name = "greater";
  using Kernel = kernel::Greater;
};

struct GreaterEqual : builtin::Discrete<GreaterEqual> {
  static constexpr std::string_view name = "greater_equal";
  using Kernel = kernel::GreaterEqual;
};

struct LogicalAnd : builtin::Discrete<LogicalAnd> {
  static constexpr std::string_view name = "logical_and";
  using Kernel = kernel::LogicalAnd;
};

struct LogicalOr : builtin::Discrete<LogicalOr> {
  static constexpr std::string_view name = "logical_or";
  using Kernel = kernel::LogicalOr;
};

struct LogicalNot : builtin::Discrete<LogicalNot> {
  static constexpr std::string_view name = "logical_not";
  using Kernel = kernel::LogicalNot;
};

struct Where : Elementwise<Where, Keeps::nothing, Keeps::first, Keeps::first> {
  static constexpr std::string_view name = "where";
  using Kernel = kernel::Where;
  static const Tensor& partial(By<1>, const Tensor& condition) { return condition; }
  static Tensor partial(By<2>, const Tensor& condition) { return !condition; }
};

struct LogicalXor : builtin::Discrete<LogicalXor> {
  static constexpr std::string_view name = "logical_xor";
  using Kernel = kernel::LogicalXor;
};

struct IsNan : builtin::Discrete<IsNan> {
  static constexpr std::string_view name = "isnan";
  using Kernel = kernel::IsNan;
};

struct IsInf : builtin::Discrete<IsInf> {
  static constexpr std::string_view name = "isinf";
  using Kernel = kernel::IsInf;
};

struct IsFinite : builtin::Discrete<IsFinite> {
  static constexpr std::string_view name = "isfinite";
  using Kernel = kernel::IsFinite;
};

struct Signbit : builtin::Discrete<Signbit> {
  static constexpr std::string_view name = "signbit";
  using Kernel = kernel::Signbit;
};

}  // namespace

Tensor equal(const Operand& a, const Operand& b) { return elementwise<Equal>(a, b); }
Tensor not_equal(const Operand& a, const Operand& b) { return elementwise<NotEqual>(a, b); }
Tensor less(const Operand& a, const Operand& b) { return elementwise<Less>(a, b); }
Tensor less_equal(const Operand& a, const Operand& b) { return elementwise<LessEqual>(a, b); }
Tensor greater(const Operand& a, const Operand& b) { return elementwise<Greater>(a, b); }
Tensor greater_equal(const Operand& a, const Operand& b) { return elementwise<GreaterEqual>(a, b); }
Tensor logical_and(const Operand& a, const Operand& b) { return elementwise<LogicalAnd>(a, b); }
Tensor logical_or(const Operand& a, const Operand& b) { return elementwise<LogicalOr>(a, b); }
Tensor logical_not(Tensor x) { return elementwise<LogicalNot>(std::move(x)); }
Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  return elementwise<Where>(condition, a, b);
}
Tensor logical_xor(const Operand& a, const Operand& b) { return elementwise<LogicalXor>(a, b); }
Tensor isnan(Tensor x) { return elementwise<IsNan>(std::move(x)); }
Tensor isinf(Tensor x) { return elementwise<IsInf>(std::move(x)); }
Tensor isfinite(Tensor x) { return elementwise<IsFinite>(std::move(x)); }
Tensor signbit(Tensor x) { return elementwise<Signbit>(std::move(x)); }

detail::OpList detail::comparison_ops() {
  return list_ops<Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, LogicalAnd, LogicalOr, LogicalNot, Where,
                  LogicalXor, IsNan, IsInf, IsFinite, Signbit>();
}

}  // namespace tapegrad

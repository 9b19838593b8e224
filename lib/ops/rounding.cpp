#include "device/formulas/rounding.hpp"

#include <tapegrad/ops/rounding.hpp>

#include "ops/elementwise.hpp"

namespace tapegrad {
namespace {

using detail::elementwise;

struct Floor : Elementwise<Floor, Keeps::nothing> {
  static constexpr std::string_view name = "floor";
  using Kernel = kernel::Floor;
  static double partial() { return 0; }
};

struct Ceil : Elementwise<Ceil, Keeps::nothing> {
  static constexpr std::string_view name = "ceil";
  using Kernel = kernel::Ceil;
  static double partial() { return 0; }
};

struct Trunc : Elementwise<Trunc, Keeps::nothing> {
  static constexpr std::string_view name = "trunc";
  using Kernel = kernel::Trunc;
  static double partial() { return 0; }
};

struct Round : Elementwise<Round, Keeps::nothing> {
  static constexpr std::string_view name = "round";
  using Kernel = kernel::Round;
  static double partial() { return 0; }
};

}  // namespace

Tensor floor(Tensor x) { return elementwise<Floor>(std::move(x)); }
Tensor ceil(Tensor x) { return elementwise<Ceil>(std::move(x)); }
Tensor trunc(Tensor x) { return elementwise<Trunc>(std::move(x)); }
Tensor round(Tensor x) { return elementwise<Round>(std::move(x)); }

detail::OpList detail::rounding_ops() { return list_ops<Floor, Ceil, Trunc, Round>(); }

}  // namespace tapegrad

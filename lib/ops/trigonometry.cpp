#include "device/formulas/trigonometry.hpp"

#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/trigonometry.hpp>

#include "ops/elementwise.hpp"
#include "ops/slopes.hpp"

namespace tapegrad {
namespace {

using detail::elementwise;
using detail::singular_if;
using detail::Singularity;

struct Sin : Elementwise<Sin, Keeps::first> {
  static constexpr std::string_view name = "sin";
  using Kernel = kernel::Sin;
  static Tensor partial(const Tensor& x) { return cos(x); }
};

struct Cos : Elementwise<Cos, Keeps::first> {
  static constexpr std::string_view name = "cos";
  using Kernel = kernel::Cos;
  static Tensor partial(const Tensor& x) { return -sin(x); }
};

struct Tan : Elementwise<Tan, Keeps::output> {
  static constexpr std::string_view name = "tan";
  using Kernel = kernel::Tan;
  static Tensor partial(const Tensor& y) { return 1 + square(y); }
};

// `1 - x * x`, accurate near 1 and -1.
Tensor one_minus_square(const Tensor& x) { return (1 - x) * (1 + x); }

Singularity steep_at_ends(const OpCall& call) { return singular_if(!(kernel::greatest_magnitude(call.input()) < 1)); }

struct Asin : Elementwise<Asin, Keeps::first> {
  static constexpr std::string_view name = "asin";
  static constexpr auto singularity = steep_at_ends;
  using Kernel = kernel::Asin;
  static Tensor partial(const Tensor& x) { return rsqrt(one_minus_square(x)); }
};

struct Acos : Elementwise<Acos, Keeps::first> {
  static constexpr std::string_view name = "acos";
  static constexpr auto singularity = steep_at_ends;
  using Kernel = kernel::Acos;
  static Tensor partial(const Tensor& x) { return -rsqrt(one_minus_square(x)); }
};

struct Atan : Elementwise<Atan, Keeps::first> {
  static constexpr std::string_view name = "atan";
  using Kernel = kernel::Atan;
  static Tensor partial(const Tensor& x) { return square(1 / hypot(x, 1)); }
};

// A point over a constant that makes its larger coordinate 1 or -1, so that squares neither overflow nor vanish.
struct Scaled {
  Scaled(const Tensor& a, const Tensor& b)
      : scale(stop_gradient(maximum(abs(a), abs(b)))), first(of(a)), second(of(b)) {}
  Tensor of(const Tensor& x) const { return where(isinf(x), sign(x), divide_no_nan(x, scale)); }

  Tensor scale, first, second;
};

struct Atan2 : Elementwise<Atan2, Keeps::inputs, Keeps::inputs> {
  static constexpr std::string_view name = "atan2";
  using Kernel = kernel::Atan2;
  static Tensor partial(By<0>, const Tensor& y, const Tensor& x) { return first_over_squares({x, y}); }
  static Tensor partial(By<1>, const Tensor& y, const Tensor& x) { return -first_over_squares({y, x}); }

  static Tensor first_over_squares(const Scaled& point) {
    return divide_no_nan(divide_no_nan(point.first, square(point.first) + square(point.second)), point.scale);
  }
};

struct Hypot : Elementwise<Hypot, Keeps::inputs, Keeps::inputs> {
  static constexpr std::string_view name = "hypot";
  using Kernel = kernel::Hypot;
  static Tensor partial(By<0>, const Tensor& a, const Tensor& b) { return first_over_length(a, b); }
  static Tensor partial(By<1>, const Tensor& a, const Tensor& b) { return first_over_length(b, a); }
  static bool zero_discards(const OpCall& call, std::size_t /*input*/) { return detail::at_cone(call); }
  static Singularity singularity(const OpCall& call) {
    if (!is_recording()) return Singularity::none;
    return singular_if(!(kernel::least_magnitude(call.input(0)) > 0 || kernel::least_magnitude(call.input(1)) > 0));
  }

  static Tensor first_over_length(const Tensor& a, const Tensor& b) {
    const Scaled point(a, b);
    const Tensor at_origin = point.scale == 0;
    Tensor slope = point.first / sqrt(where(at_origin, 1, square(point.first) + square(point.second)));
    return is_recording() ? detail::with_tip(std::move(slope), at_origin, a) : slope;
  }
};

struct Sinh : Elementwise<Sinh, Keeps::first> {
  static constexpr std::string_view name = "sinh";
  static constexpr auto singularity = detail::overflows_exponentially;
  using Kernel = kernel::Sinh;
  static Tensor partial(const Tensor& x) { return cosh(x); }
};

struct Cosh : Elementwise<Cosh, Keeps::first> {
  static constexpr std::string_view name = "cosh";
  static constexpr auto singularity = detail::overflows_exponentially;
  using Kernel = kernel::Cosh;
  static Tensor partial(const Tensor& x) { return sinh(x); }
};

struct Asinh : Elementwise<Asinh, Keeps::first> {
  static constexpr std::string_view name = "asinh";
  using Kernel = kernel::Asinh;
  static Tensor partial(const Tensor& x) { return 1 / hypot(detail::unless_infinite(x), 1); }
};

struct Acosh : Elementwise<Acosh, Keeps::first> {
  static constexpr std::string_view name = "acosh";
  using Kernel = kernel::Acosh;
  static Tensor partial(const Tensor& x) { return rsqrt(x - 1) * rsqrt(x + 1); }
  static Singularity singularity(const OpCall& call) { return singular_if(!(kernel::least(call.input()) > 1)); }
};

struct Atanh : Elementwise<Atanh, Keeps::first> {
  static constexpr std::string_view name = "atanh";
  static constexpr auto singularity = steep_at_ends;
  using Kernel = kernel::Atanh;
  static Tensor partial(const Tensor& x) { return 1 / one_minus_square(x); }
};

}  // namespace

Tensor sin(Tensor x) { return elementwise<Sin>(std::move(x)); }
Tensor cos(Tensor x) { return elementwise<Cos>(std::move(x)); }
Tensor tan(Tensor x) { return elementwise<Tan>(std::move(x)); }
Tensor asin(Tensor x) { return elementwise<Asin>(std::move(x)); }
Tensor acos(Tensor x) { return elementwise<Acos>(std::move(x)); }
Tensor atan(Tensor x) { return elementwise<Atan>(std::move(x)); }
Tensor atan2(const Operand& y, const Operand& x) { return elementwise<Atan2>(y, x); }
Tensor hypot(const Operand& a, const Operand& b) { return elementwise<Hypot>(a, b); }
Tensor sinh(Tensor x) { return elementwise<Sinh>(std::move(x)); }
Tensor cosh(Tensor x) { return elementwise<Cosh>(std::move(x)); }
Tensor asinh(Tensor x) { return elementwise<Asinh>(std::move(x)); }
Tensor acosh(Tensor x) { return elementwise<Acosh>(std::move(x)); }
Tensor atanh(Tensor x) { return elementwise<Atanh>(std::move(x)); }

detail::OpList detail::trigonometry_ops() {
  return list_ops<Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Hypot, Sinh, Cosh, Asinh, Acosh, Atanh>();
}

}  // namespace tapegrad

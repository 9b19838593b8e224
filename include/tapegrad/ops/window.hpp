// How convolutions and pooling slide a window over the spatial axes of `[batch, spatial..., channels]`.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include <tapegrad/core/shape.hpp>
#include <tapegrad/ops/padding.hpp>

namespace tapegrad {

/// One integer for all the spatial axes, or a list with one for each.
class PerAxis {
 public:
  constexpr PerAxis() = default;
  PerAxis(const Shape& values) : values_(values) {}

  template <detail::Integer... Integers>
  PerAxis(Integers... values) : values_(values...) {}

  template <detail::Integer T>
  PerAxis(const std::vector<T>& values) : values_(values) {}

  /// The integers as they were given.
  const Shape& values() const { return values_; }

 private:
  Shape values_;
};

/// How far windows may reach past the ends of the spatial axes.
class Padding {
 public:
  /// None: every window lies inside the input.
  static const Padding valid;

  /// Enough for `ceil(length / stride)` windows, shared between the ends with any odd one after, as in TensorFlow.
  static const Padding same;

  /// As much before as after: `1` for all the axes, or `{1, 2}` with a number for each.
  template <detail::Integer... Integers>
  Padding(detail::Integer auto first, Integers... others) : before_(first, others...), after_(before_) {}

  /// A pair for all the axes, or one for each: `{{top, bottom}, {left, right}}`.
  Padding(std::initializer_list<PadWidth> sides) { append(sides); }
  Padding(const std::vector<PadWidth>& sides) { append(sides); }

  /// Whether it is `same`, whose amounts depend on the input.
  bool is_same() const { return same_; }

  /// The amounts as they were given, which `valid` and `same` have none of.
  const Shape& before() const { return before_; }
  const Shape& after() const { return after_; }

 private:
  enum class Rule : std::uint8_t { none, keep_length };

  explicit constexpr Padding(Rule rule) : same_(rule == Rule::keep_length) {}

  void append(const auto& sides) {
    for (const PadWidth& axis : sides) {
      before_.push_back(axis.before);
      after_.push_back(axis.after);
    }
  }

  Shape before_, after_;
  bool same_ = false;
};

inline constexpr Padding Padding::valid{Rule::none};
inline constexpr Padding Padding::same{Rule::keep_length};

}  // namespace tapegrad

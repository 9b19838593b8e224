// What a pass knows of the zeros of its derivatives. autodiff/zeros.hpp explains the terms.
#pragma once

#include <cstdint>
#include <span>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// Where the infinities and NaNs of a cotangent come from. Of several origins, the later one here counts.
enum class Infinities : std::uint8_t { none, root_of_zero, other };

/// What is known of a derivative beside its values. An undefined reach has no vanished zero.
struct Zeros {
  Tensor reach;
  /// In forward mode: the reach by paths that pass no zero factor of a product. The rest is the tip of a cone.
  Tensor sloped_reach = {};
  /// In reverse mode: a zero factor of a product absorbs those of a root.
  Infinities infinities = Infinities::none;
  /// In forward mode: whether some have vanished at a kink, where the slope of 0 is only a convention.
  bool at_kink = false;
};

/// Those of the derivatives that a rule is given, and room for those of its results.
struct Reach {
  std::span<const Zeros> given;
  std::span<Zeros> results;
};

}  // namespace tapegrad::detail

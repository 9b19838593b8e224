#pragma once

namespace tapegrad::detail {

/// The first field of options that a list of numbers could be mistaken for. Without it, `conv2d(x, kernel, {2, 2})`
/// would compile, to a stride of 2 and a padding of 2.
struct NamedOnly {
  constexpr NamedOnly() {}  // NOLINT(modernize-use-equals-default): the braces of an aggregate could be left out
};

}  // namespace tapegrad::detail

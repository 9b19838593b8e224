// The forward Laplacian. Beside each value on a tape it carries the Jacobian by the source, batched over the source's
// elements, and the Laplacian. For y = f(x), the Laplacian of y is f' times that of x, plus f'' along each column of
// the Jacobian of x, summed. So only the Jacobian is batched: half the work of two nested forward modes, or less.
#pragma once

#include <optional>
#include <string_view>

#include "autodiff/reverse/tape.hpp"

namespace tapegrad::detail {

/// The Laplacian of `target` by `source`, which is undefined if it is zero. There is none if the way between them has a
/// user's rule, a function that is run again or an infinite slope. While `second_order` listens, ops report all their
/// singularities. It is paused for the rest, as is `tape`.
std::optional<Tensor> sweep_laplacian(std::string_view op, Tape& tape, Recorder& second_order, const Tensor& target,
                                      const Tensor& source);

}  // namespace tapegrad::detail

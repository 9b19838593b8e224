#include <tapegrad/ops/losses.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::losses_ops() { return {}; }

}  // namespace tapegrad

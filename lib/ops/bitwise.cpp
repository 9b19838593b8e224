#include <tapegrad/ops/bitwise.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::bitwise_ops() { return {}; }

}  // namespace tapegrad

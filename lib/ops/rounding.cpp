#include <tapegrad/ops/rounding.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::rounding_ops() { return {}; }

}  // namespace tapegrad

#include <tapegrad/ops/special.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::special_ops() { return {}; }

}  // namespace tapegrad

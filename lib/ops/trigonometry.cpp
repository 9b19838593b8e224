#include <tapegrad/ops/trigonometry.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::trigonometry_ops() { return {}; }

}  // namespace tapegrad

#include <tapegrad/ops/resize.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::resize_ops() { return {}; }

}  // namespace tapegrad

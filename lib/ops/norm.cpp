#include <tapegrad/ops/norm.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::norm_ops() { return {}; }

}  // namespace tapegrad

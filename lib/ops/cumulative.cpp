#include <tapegrad/ops/cumulative.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::cumulative_ops() { return {}; }

}  // namespace tapegrad

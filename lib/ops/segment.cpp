#include <tapegrad/ops/segment.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::segment_ops() { return {}; }

}  // namespace tapegrad

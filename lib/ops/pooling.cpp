#include <tapegrad/ops/pooling.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::pooling_ops() { return {}; }

}  // namespace tapegrad

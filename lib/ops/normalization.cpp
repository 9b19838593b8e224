#include <tapegrad/ops/normalization.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::normalization_ops() { return {}; }

}  // namespace tapegrad

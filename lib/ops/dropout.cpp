#include <tapegrad/ops/dropout.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::dropout_ops() { return {}; }

}  // namespace tapegrad

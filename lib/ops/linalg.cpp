#include <tapegrad/ops/linalg.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::linalg_ops() { return {}; }

}  // namespace tapegrad

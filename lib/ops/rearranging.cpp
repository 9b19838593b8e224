#include <tapegrad/ops/rearranging.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::rearranging_ops() { return {}; }

}  // namespace tapegrad

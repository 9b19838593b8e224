#include <tapegrad/ops/padding.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::padding_ops() { return {}; }

}  // namespace tapegrad

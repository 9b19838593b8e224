#include <tapegrad/ops/attention.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::attention_ops() { return {}; }

}  // namespace tapegrad

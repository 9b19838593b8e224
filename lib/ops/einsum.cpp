#include <tapegrad/ops/einsum.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::einsum_ops() { return {}; }

}  // namespace tapegrad

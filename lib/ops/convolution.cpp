#include <tapegrad/ops/convolution.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::convolution_ops() { return {}; }

}  // namespace tapegrad

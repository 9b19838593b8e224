#include <tapegrad/ops/fft.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::fft_ops() { return {}; }

}  // namespace tapegrad

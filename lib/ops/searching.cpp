#include <tapegrad/ops/searching.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::searching_ops() { return {}; }

}  // namespace tapegrad

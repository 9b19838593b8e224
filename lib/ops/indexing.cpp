#include <tapegrad/ops/indexing.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::indexing_ops() { return {}; }

}  // namespace tapegrad

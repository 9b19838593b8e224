#include <tapegrad/ops/sorting.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::sorting_ops() { return {}; }

}  // namespace tapegrad

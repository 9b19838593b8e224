#include <tapegrad/ops/statistics.hpp>

#include "ops/op.hpp"

namespace tapegrad {

detail::OpList detail::statistics_ops() { return {}; }

}  // namespace tapegrad

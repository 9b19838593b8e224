// What every optimizer asks of its list of variables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/dispatch/variable.hpp>

#include "core/pool.hpp"

namespace tapegrad::detail {

/// The places in `variables`, which must be floating and distinct, ordered by identity. Locking in this order cannot
/// deadlock with another optimizer.
pool::Vector<std::size_t> checked_order(std::string_view op, const std::vector<Variable>& variables);

/// Words for the variables whose gradients are undefined, or none if there are none. It is an error if all are.
std::string checked_unconnected(const std::vector<Tensor>& gradients, const std::vector<Variable>& variables);

}  // namespace tapegrad::detail

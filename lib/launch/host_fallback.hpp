#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::kernel {

/// `x`, contiguous and on the host, for an op that has no GPU kernel. Each op's first fallback is logged.
Tensor through_host(std::string_view op, const Tensor& x);

}  // namespace tapegrad::kernel

// A model under vmap that needs the elements of a batched value in C++, as it does to choose a branch or a shape.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::importer {

using ModelCall = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

/// Runs `call`, which must use nothing but its `inputs`, as one op that vmap loops over. A derivative runs it again.
std::vector<Tensor> run_by_example(ModelCall call, std::span<const Tensor> inputs);

}  // namespace tapegrad::importer

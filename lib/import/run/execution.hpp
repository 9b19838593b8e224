#pragma once

#include <memory>
#include <span>
#include <vector>

#include "import/passes/program.hpp"

namespace tapegrad::importer {

class RowProof;

/// What a call works on besides its arguments. A saved gradient keeps a copy until the backward pass.
struct Context {
  std::shared_ptr<const std::vector<Variable>> variables;
  RowProof* proof = nullptr;
};

/// Runs a scheduled program on an argument for each of its parameters. Its intermediates belong to this call.
Results execute(const Program& program, std::span<const Tensor> arguments, const Context& context);
Results execute(const Program& program, std::span<const Value> arguments, const Context& context);

}  // namespace tapegrad::importer

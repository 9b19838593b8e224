#include "properties/program.hpp"

#include <sstream>
#include <utility>

namespace tapegrad::testing {

Tensor run(const Program& program, const std::vector<Source>& inputs) {
  const std::vector<Step>& steps = program.steps;
  std::vector<int> uses_left(steps.size());
  for (const Step& step : steps) {
    if (!step.operation) continue;
    for (const std::size_t place : step.operands) ++uses_left[place];
  }

  Tensors values(steps.size());
  const auto fetch = [&](std::size_t place) -> Tensor {
    if (!steps[place].operation) return inputs[steps[place].operands[0]].value();
    if (--uses_left[place] == 0 && steps[place].expires) return std::move(values[place]);
    return values[place];
  };
  for (std::size_t place = 0; place < steps.size(); ++place) {
    if (!steps[place].operation) continue;
    Tensors operands;
    operands.reserve(steps[place].operands.size());
    for (const std::size_t operand : steps[place].operands) operands.push_back(fetch(operand));
    values[place] = steps[place].operation(operands);
  }
  return fetch(steps.size() - 1);
}

std::string to_string(const Program& program) {
  std::ostringstream text;
  for (std::size_t place = 0; place < program.steps.size(); ++place) {
    const Step& step = program.steps[place];
    text << 'v' << place << step.shape << " = " << step.text;
    for (std::size_t i = 0; step.operation && i < step.operands.size(); ++i) {
      text << (i == 0 ? " of v" : ", v") << step.operands[i];
    }
    text << (step.expires ? ", moved at its last use\n" : "\n");
  }
  return text.str();
}

}  // namespace tapegrad::testing

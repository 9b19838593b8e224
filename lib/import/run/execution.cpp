#include "import/run/execution.hpp"

#include <array>

#include "core/fail.hpp"
#include "core/floating_exceptions.hpp"
#include "core/memory_errors.hpp"
#include "import/rethrow.hpp"
#include "import/run/row_proof.hpp"
#include "import/run/saved_gradient.hpp"

namespace tapegrad::importer {
namespace {

class Frame {
 public:
  Frame(const Program& program, const Context& context)
      : constants_(program.constants), context_(context), values_(program.slot_count - constants_.size()) {}

  Value& at(Slot slot) {
    // No use of a constant is its last, so nothing moves from one.
    return slot < constants_.size() ? const_cast<Value&>(constants_[slot]) : values_[slot - constants_.size()];
  }

  Results run(const Block& block) {
    for (const auto& step : block.steps) {
      run(*step);
      for (const Slot slot : step->released) at(slot) = {};
    }
    return take(block.results);
  }

 private:
  Results take(const std::vector<Use>& uses) {
    Results values;
    for (const Use& use : uses) values.push_back(use.last ? std::move(at(use.slot)) : at(use.slot));
    return values;
  }

  void store(const Step& step, Results&& results) {
    if (results.size() < step.outputs.size()) {
      throw FileError(detail::message(describe(*step.node), " has no output ", step.outputs.size() - 1, "."));
    }
    for (std::size_t place = 0; place < step.outputs.size(); ++place) {
      if (step.outputs[place] != no_slot) at(step.outputs[place]) = std::move(results[place]);
    }
  }

  void run(const Step& step) {
    if (step.kind == Step::Kind::kernel) return store(step, run_kernel(step));
    if (step.kind == Step::Kind::saved_gradient) {
      Results values = take(step.inputs);
      if (context_.proof) context_.proof->follow(*step.rule, values, context_);
      return store(step, pass_with_gradient(step.rule, std::move(values), context_));
    }
    if (step.kind == Step::Kind::loop) {
      store(step, take(step.inputs));
      while (choose(step, Step::Kind::conditional, run(step.blocks[0])[0]) == 0) store(step, run(step.blocks[1]));
      return;
    }
    store(step, run(step.blocks[choose(step, step.kind, at(step.inputs[0].slot))]));
  }

  std::size_t choose(const Step& step, Step::Kind kind, const Value& selector) const {
    if (context_.proof) context_.proof->decide(step, selector);
    try {
      if (selector.tensor.defined() && selector.tensor.rank() != 0 && step.node->has("needs_scalar")) {
        throw ShapeError(detail::message("the condition must be a scalar, not ", selector.tensor, "."));
      }
      return chosen_branch(kind, selector, step.blocks.size());
    } catch (...) {
      rethrow_at(describe(*step.node));
    }
  }

  Results run_kernel(const Step& step) {
    const std::size_t count = step.inputs.size();
    if (count > few_.size()) many_.resize(count);
    const std::span arguments(count > few_.size() ? many_.data() : few_.data(), count);
    for (std::size_t i = 0; i < count; ++i) arguments[i] = {&at(step.inputs[i].slot), step.inputs[i].last};
    try {
      const Inputs inputs(arguments, *context_.variables);
      return context_.proof ? context_.proof->run(step, inputs) : step.kernel(inputs);
    } catch (...) {
      rethrow_at(describe(*step.node));
    }
  }

  const std::vector<Value>& constants_;
  const Context& context_;
  detail::pool::Vector<Value> values_;
  std::array<Inputs::Argument, 8> few_{};
  detail::pool::Vector<Inputs::Argument> many_;
};

Results run_frame(const Program& program, const auto& arguments, const Context& context) try {
  const detail::MaskedExceptions masked;
  Frame frame(program, context);
  for (std::size_t place = 0; place < arguments.size(); ++place) frame.at(program.parameters[place]) = arguments[place];
  return frame.run(program.body);
} catch (const std::bad_alloc&) {
  detail::fail_without_memory();  // there was not even room to name the node
}

}  // namespace

Results execute(const Program& program, std::span<const Tensor> arguments, const Context& context) {
  return run_frame(program, arguments, context);
}

Results execute(const Program& program, std::span<const Value> arguments, const Context& context) {
  return run_frame(program, arguments, context);
}

}  // namespace tapegrad::importer

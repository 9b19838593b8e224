#include "import/passes/plan.hpp"

#include <algorithm>
#include <map>

#include <tapegrad/import/model.hpp>

#include "core/fail.hpp"
#include "core/floating_exceptions.hpp"
#include "import/passes/shape_arithmetic.hpp"
#include "import/refusals.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer {
namespace {

[[noreturn]] void refuse_unsupported(const std::vector<Obstacles::Unsupported>& found) {
  constexpr std::size_t nodes_shown = 5;
  std::map<std::string, std::vector<std::string>> nodes_by_op;
  for (const auto& [op, node] : found) nodes_by_op[op].push_back(node);

  std::string list;
  std::string_view advice = "Ask for outputs that need none, or pass handlers to load_model.";
  for (auto& [op, nodes] : nodes_by_op) {
    if (!way_around(op).empty()) advice = way_around(op);
    std::ranges::sort(nodes);
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
    list += detail::message(list.empty() ? "" : ", ", op, nodes.size() == 1 ? " (node " : " (nodes ",
                            quoted_list(nodes, nodes_shown), ")");
  }
  throw UnsupportedError(detail::message(counted(nodes_by_op.size(), "unsupported op"), ": ", list, ". ", advice));
}

}  // namespace

Plan::Plan(std::shared_ptr<const Graph> graph, const Cut& cut, const std::shared_ptr<const Dialect>& dialect,
           const std::function<std::string(const Node&)>& name_of,
           std::shared_ptr<const std::vector<Variable>> constants)
    : graph_(std::move(graph)), constants_(std::move(constants)), program_(inline_calls(*graph_, cut, *dialect)) {
  const detail::MaskedExceptions masked;
  prune(program_);
  const Obstacles obstacles = bind_kernels(program_, dialect);
  if (!obstacles.unsupported.empty()) refuse_unsupported(obstacles.unsupported);
  if (!obstacles.missing_inputs.empty()) {
    std::vector<std::string> names;
    names.reserve(obstacles.missing_inputs.size());
    for (const Node* node : obstacles.missing_inputs) names.push_back(name_of(*node));
    throw ValueError(
        detail::message("the outputs need ", counted(names.size(), "more input"), ": ", quoted_list(names), "."));
  }
  if (!device_.is_cpu()) keep_shapes_on_host(program_, device_);
  for_each_step(program_.body, [&](const Step& step) {
    writes_ = writes_ || step.behaviour.effect == Effect::writes;
    draws_ = draws_ || step.behaviour.effect == Effect::draws;
  });
}

const Program& Plan::program() const {
  if (finished_.load(std::memory_order_acquire)) return program_;
  const std::scoped_lock lock(finishing_);
  if (!finished_.load(std::memory_order_relaxed)) {
    const detail::MaskedExceptions masked;
    const DeviceScope beside_constants(device_);
    fold_constants(program_, constants_ ? std::span(*constants_) : std::span<const Variable>());
    mirror_constants(program_);
    schedule(program_);
    finished_.store(true, std::memory_order_release);
  }
  return program_;
}

}  // namespace tapegrad::importer

#include "autodiff/backward_pass.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include <tapegrad/ops/op_kinds.hpp>

#include "autodiff/rules.hpp"
#include "kernel/functors/arithmetic.hpp"
#include "kernel/small_map.hpp"
#include "kernel/sparse.hpp"

namespace tapegrad::detail {
namespace {

// `accumulate`, without the dispatch of an op where a small sum can grow in place unheard.
void add_to(Tensor& total, Tensor& part) {
  if (!total.defined()) return std::swap(total, part);
  kernel::SmallMap<2> small;
  const bool unheard = thread_state.listening == 0 && !is_observed();
  if (unheard && small.accepts(kernel::function_of<kernel::Add>, {&total, &part}) && small.fits(0, total)) {
    return small.run_into(block_of(total));
  }
  accumulate(total, std::move(part));
}

}  // namespace

BackwardPass::BackwardPass(Recording& recording, std::span<Slot* const> targets, std::span<Slot* const> sources,
                           RuleContext context)
    : paths_(recording, targets, sources, context), targets_(targets), sources_(sources) {
  for (Slot* source : sources_) {
    if (connected(source)) source->is_source = true;
  }
}

BackwardPass::~BackwardPass() {
  const auto clear = [](Slot& slot) {
    slot.is_source = false;
    slot.gradient = {};
    slot.terms = 0;
  };
  for (Slot* source : sources_) {
    if (source) clear(*source);
  }
  if (!interrupted_) return;
  for (const std::size_t place : paths_.places()) {
    for (const Port& output : paths_.node(place).outputs()) clear(*slot_of(output));
  }
}

// The sources in the order in which their gradients become final: after the earliest node that adds to each.
pool::Vector<BackwardPass::Due> BackwardPass::schedule(bool early) const {
  const std::span places = paths_.places();
  pool::Vector<Due> order;
  order.reserve(sources_.size());
  for (std::size_t source = 0; source < sources_.size(); ++source) order.push_back({places.size(), source});
  if (!early) return order;

  std::unordered_map<const Slot*, std::size_t> steps;
  for (std::size_t step = 0; step < places.size(); ++step) {
    for (const Port& input : paths_.node(places[step]).inputs()) {
      if (paths_.wanted(input.trace) && slot_of(input)->is_source) steps[slot_of(input)] = step + 1;
    }
  }
  for (Due& due : order) due.after_steps = steps[sources_[due.source]];
  std::ranges::stable_sort(order, std::less(), &Due::after_steps);
  return order;
}

template <std::size_t InputCount, std::size_t OutputCount>
[[gnu::always_inline]] inline void BackwardPass::propagate(Node& node, std::span<Tensor, InputCount> gradients,
                                                           std::span<Tensor, OutputCount> cotangents,
                                                           const auto& run_rule) {
  const std::span<Port, InputCount> inputs(node.ports().data(), gradients.size());
  const std::span<Port, OutputCount> outputs(node.ports().data() + inputs.size(), cotangents.size());
  if (std::ranges::none_of(outputs, [](const Port& port) { return slot_of(port)->gradient.defined(); })) return;

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Slot& slot = *slot_of(outputs[i]);
    sums_.collect(slot);
    cotangents[i] = slot.is_source ? Tensor(slot.gradient) : std::move(slot.gradient);
  }
  const OpCall call = paths_.call_of(node);
  run_rule(call, cotangents, gradients);
  for (Tensor& cotangent : cotangents) cotangent = {};

  const std::size_t count = inputs.size();
#pragma GCC unroll 2
  for (std::size_t i = 0; i < count; ++i) {
    if (!gradients[i].defined() || !paths_.wanted(inputs[i].trace)) continue;
    conform_gradient(call, i, gradients[i]);
    Slot& slot = *slot_of(inputs[i]);
    if (!slot.gradient.defined()) {
      std::swap(slot.gradient, gradients[i]);
      continue;
    }
    sums_.count(slot, gradients[i]);
    add_to(slot.gradient, gradients[i]);
  }
}

// The usual counts are known at compile time, which unrolls the loops.
[[gnu::flatten]] void BackwardPass::propagate(Node& node) {
  if (node.output_count == 1 && node.input_count <= 2) {
    std::array<Tensor, 3> tensors;
    const std::span all(tensors);
    const auto run_rule = [](auto&&... arguments) { run_backward(arguments...); };
    return node.input_count == 2 ? propagate(node, all.first<2>(), all.last<1>(), run_rule)
                                 : propagate(node, all.first<1>(), all.last<1>(), run_rule);
  }
  propagate_any(node, false);
}

[[gnu::noinline]] void BackwardPass::propagate_any(Node& node, bool needs_reach) {
  std::array<Tensor, 4> few;
  const std::size_t count = node.ports().size();
  pool::Vector<Tensor> many(count > few.size() ? count : 0);
  const std::span tensors(count > few.size() ? many.data() : few.data(), count);
  propagate(node, tensors.first(node.input_count), tensors.last(node.output_count), [&](auto&&... arguments) {
    singular_ ? singular_->propagate(arguments..., needs_reach) : run_backward(arguments...);
  });
}

void BackwardPass::seed(std::span<Tensor> cotangents, const Reach* zeros) {
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    if (!paths_.wanted(targets_[i])) continue;
    if (singular_) {
      Zeros known = zeros ? zeros->given[i] : Zeros{};
      if (!known.reach.defined()) known.reach = reach_of(cotangents[i]);
      singular_->add(targets_[i], std::move(known));
    }
    accumulate(targets_[i]->gradient, std::move(cotangents[i]));
  }
}

void BackwardPass::run(std::span<Tensor> cotangents, const Options& options, const Delivery& deliver) {
  interrupted_ = true;
  const std::size_t first_singular = options.zeros ? 0 : paths_.first_singular();
  if (first_singular != Paths::none) singular_.emplace();
  seed(cotangents, options.zeros);

  const std::span places = paths_.places();
  const pool::Vector<Due> order = schedule(options.early);
  auto due = order.begin();
  std::size_t unreleased = options.release ? paths_.recorded_count() : 0;
  for (std::size_t steps = 0;; ++steps) {
    for (const std::size_t needed = steps < places.size() ? places[steps] + 1 : 0; unreleased > needed; --unreleased) {
      paths_.node(unreleased - 1).release();
    }
    for (; due != order.end() && due->after_steps <= steps; ++due) {
      Slot* source = sources_[due->source];
      if (source) {
        sums_.collect(*source);
        source->gradient = kernel::without_products(source->gradient);
      }
      if (options.zeros && singular_) options.zeros->results[due->source] = singular_->of(source);
      deliver(due->source, source ? source->gradient : Tensor());
    }
    if (steps == places.size()) break;
    Node& node = paths_.node(places[steps]);
    singular_ ? propagate_any(node, places[steps] >= first_singular) : propagate(node);
  }
  interrupted_ = false;
}

}  // namespace tapegrad::detail

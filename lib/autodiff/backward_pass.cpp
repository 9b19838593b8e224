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

BackwardPass::BackwardPass(Recording& recording, std::span<Slot* const> targets, std::span<Slot* const> sources)
    : nodes_(recording.nodes()),
      targets_(targets),
      sources_(sources),
      pass_(recording.next_pass()),
      begin_(nodes_.size()) {
  for (Slot* target : targets_) {
    if (!target) continue;
    target->reached_in = pass_;
    end_ = std::max<std::size_t>(end_, target->position);
  }
  for (const Slot* source : sources_) {
    if (source) begin_ = std::min<std::size_t>(begin_, source->position);
  }
  begin_ = std::min(begin_, end_);

  for (std::size_t i = end_; i-- > begin_;) {
    if (!reached(*nodes_[i])) continue;
    for (const Port& input : nodes_[i]->inputs()) {
      if (input.trace) slot_of(input)->reached_in = pass_;
    }
  }
  for (Slot* source : sources_) {
    if (!connected(source)) continue;
    source->wanted_in = pass_;
    source->is_source = true;
  }
  for (Node* node : nodes_.subspan(begin_, end_ - begin_)) {
    if (std::ranges::none_of(node->inputs(), [this](const Port& input) { return wanted(input); })) continue;
    for (const Port& output : node->outputs()) {
      if (slot_of(output)->reached_in == pass_) output.trace->wanted_in = pass_;
    }
  }
}

BackwardPass::~BackwardPass() {
  for (Slot* source : sources_) {
    if (!source) continue;
    source->is_source = false;
    source->gradient = {};
  }
  if (!interrupted_) return;
  for (Node* node : nodes_.subspan(begin_, end_ - begin_)) {
    for (const Port& output : node->outputs()) slot_of(output)->gradient = {};
  }
}

bool BackwardPass::reached(Node& node) const {
  return std::ranges::any_of(node.outputs(), [this](const Port& port) { return slot_of(port)->reached_in == pass_; });
}

// The sources in the order in which their gradients become final: after the earliest node that adds to each.
pool::Vector<BackwardPass::Due> BackwardPass::schedule(bool early) const {
  pool::Vector<Due> order;
  order.reserve(sources_.size());
  for (std::size_t source = 0; source < sources_.size(); ++source) order.push_back({begin_, source});
  if (!early) return order;

  std::unordered_map<const Slot*, std::size_t> first_use;
  for (std::size_t i = begin_; i < end_; ++i) {
    if (!reached(*nodes_[i])) continue;
    for (const Port& input : nodes_[i]->inputs()) {
      if (wanted(input) && slot_of(input)->is_source) first_use.emplace(slot_of(input), i);
    }
  }
  for (Due& due : order) due.after_node = first_use.try_emplace(sources_[due.source], end_).first->second;
  std::ranges::stable_sort(order, std::greater(), &Due::after_node);
  return order;
}

template <std::size_t InputCount, std::size_t OutputCount>
[[gnu::always_inline]] inline void BackwardPass::propagate(Node& node, std::span<Tensor, InputCount> gradients,
                                                           std::span<Tensor, OutputCount> cotangents) {
  const std::span<Port, InputCount> inputs(node.ports().data(), gradients.size());
  const std::span<Port, OutputCount> outputs(node.ports().data() + inputs.size(), cotangents.size());
  if (std::ranges::none_of(outputs, [](const Port& port) { return slot_of(port)->gradient.defined(); })) return;
  // Only a source can have a gradient and no wanted input.
  const bool may_be_source = outputs.size() > 1 || slot_of(outputs[0])->is_source;
  if (may_be_source && std::ranges::none_of(inputs, [this](const Port& port) { return wanted(port); })) return;

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Slot& slot = *slot_of(outputs[i]);
    cotangents[i] = slot.is_source ? Tensor(slot.gradient) : std::move(slot.gradient);
  }
  const OpCall call = OpCallAccess::make(*node.op, outputs.data() + outputs.size(), inputs, outputs, pass_);
  run_backward(call, cotangents, gradients);
  for (Tensor& cotangent : cotangents) cotangent = {};

  const std::size_t count = inputs.size();
#pragma GCC unroll 2
  for (std::size_t i = 0; i < count; ++i) {
    if (!gradients[i].defined() || !wanted(inputs[i])) continue;
    conform_gradient(call, i, gradients[i]);
    add_to(slot_of(inputs[i])->gradient, gradients[i]);
  }
}

// The usual counts are known at compile time, which unrolls the loops.
[[gnu::flatten]] void BackwardPass::propagate(Node& node) {
  if (node.output_count == 1 && node.input_count <= 2) {
    std::array<Tensor, 3> tensors;
    const std::span all(tensors);
    return node.input_count == 2 ? propagate(node, all.first<2>(), all.last<1>())
                                 : propagate(node, all.first<1>(), all.last<1>());
  }
  propagate_any(node);
}

[[gnu::noinline]] void BackwardPass::propagate_any(Node& node) {
  std::array<Tensor, 4> few;
  const std::size_t count = node.ports().size();
  pool::Vector<Tensor> many(count > few.size() ? count : 0);
  const std::span tensors(count > few.size() ? many.data() : few.data(), count);
  propagate(node, tensors.first(node.input_count), tensors.last(node.output_count));
}

void BackwardPass::run(std::span<Tensor> cotangents, bool release, bool early, const Delivery& deliver) {
  interrupted_ = true;
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    if (targets_[i] && targets_[i]->wanted_in == pass_) accumulate(targets_[i]->gradient, std::move(cotangents[i]));
  }
  if (release) {
    for (Node* node : nodes_.subspan(end_)) node->release();
  }

  const pool::Vector<Due> order = schedule(early);
  auto due = order.begin();
  for (std::size_t done = end_;; --done) {
    for (; due != order.end() && due->after_node >= done; ++due) {
      Slot* source = sources_[due->source];
      if (source) source->gradient = kernel::without_products(source->gradient);
      deliver(due->source, source ? source->gradient : Tensor());
    }
    if (done == begin_) break;
    propagate(*nodes_[done - 1]);
    if (release) nodes_[done - 1]->release();
  }
  interrupted_ = false;
}

}  // namespace tapegrad::detail

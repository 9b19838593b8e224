#include "import/passes/repeats.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

#include "core/block.hpp"

namespace tapegrad::importer {
namespace {

// Many steps with one op and the same inputs, such as slices by attribute, must not make the search quadratic.
constexpr std::size_t most_compared = 64;

bool same_attribute(const detail::Attribute& a, const detail::Attribute& b) {
  const auto equals_b = [&]<class T>(const T& value) {
    if constexpr (std::same_as<T, Tensor>) {
      return false;
    } else {
      return std::holds_alternative<T>(b) && std::get<T>(b) == value;
    }
  };
  return std::visit(equals_b, a);
}

bool same_op(const Node& a, const Node& b) {
  const auto same = [](const auto& x, const auto& y) {
    return x.first == y.first && same_attribute(x.second, y.second);
  };
  return &a == &b || (a.op == b.op && std::ranges::equal(a.attributes(), b.attributes(), same));
}

// Empty unless the elements lie in order in host memory.
std::string_view bytes_of(const Value& value) {
  const Tensor& x = value.tensor;
  if (!x.defined() || value.is_complex() || !x.device().is_cpu() || !detail::is_contiguous(x)) return {};
  return {detail::data_of<char>(x), static_cast<std::size_t>(x.size()) * item_size(x.dtype())};
}

}  // namespace

Step* KnownSteps::find_or_add(Step& step) {
  const std::size_t epoch = step.behaviour.effect == Effect::reads ? epoch_ : 0;
  std::size_t hash = std::hash<std::string>{}(step.node->op) + epoch;
  for (const Use& input : step.inputs) hash = hash * 1'000'003 + input.slot;

  std::vector<Known>& candidates = by_hash_[hash];
  for (const Known& known : candidates) {
    if (known.epoch == epoch && same_op(*known.step->node, *step.node) &&
        std::ranges::equal(known.step->inputs, step.inputs, {}, &Use::slot, &Use::slot)) {
      return known.step;
    }
  }
  if (candidates.size() < most_compared) {
    candidates.push_back({&step, epoch});
    order_.push_back(hash);
  }
  return nullptr;
}

void KnownSteps::leave_block(std::size_t mark) {
  for (; order_.size() > mark; order_.pop_back()) by_hash_[order_.back()].pop_back();
}

Slot KnownConstants::slot_for(const Value& constant, Program& program) {
  const void* address = constant.object ? static_cast<const void*>(constant.object.get()) : &constant;
  const auto [known, is_new] = by_address_.try_emplace(address, static_cast<Slot>(program.slot_count));
  if (!is_new) return known->second;

  const std::string_view bytes = bytes_of(constant);
  if (bytes.data() != nullptr) {
    const std::size_t hash = std::hash<std::string_view>{}(bytes);
    for (auto [at, end] = by_hash_.equal_range(hash); at != end; ++at) {
      const Value& other = program.constants[at->second];
      if (other.tensor.dtype() == constant.tensor.dtype() && other.tensor.shape() == constant.tensor.shape() &&
          bytes_of(other) == bytes) {
        return known->second = at->second;
      }
    }
    by_hash_.emplace(hash, known->second);
  }
  program.constants.resize(++program.slot_count);
  program.constants.back() = constant;
  return known->second;
}

}  // namespace tapegrad::importer

#include "autodiff/users_rules.hpp"

#include <algorithm>

#include "autodiff/lineage.hpp"
#include "autodiff/transposition.hpp"
#include "core/floating_exceptions.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

struct Followed {
  Derivatives results;
  std::vector<Derivatives> hidden;  // for each result, the readouts of something that it shows no dependence on
  bool reads_derivatives = false;
};

Followed follow(const Rule& rule, std::span<const Tensor> given) {
  const Recorders outer = listening_recorders();
  const Lineage lineage([&](const Tensor& tensor) -> Lineage::Origins {
    const auto is_it = [&](const Tensor& other) { return other.defined() && id_of(other) == id_of(tensor); };
    if (!any_tracks(outer, tensor)) return 0;
    return std::ranges::any_of(given, is_it) ? Lineage::derivative : Lineage::primal;
  });
  Followed followed{rule.bare(given), std::vector<Derivatives>(rule.resulting().size())};
  for (const Tensor& readout : lineage.readouts()) {
    const Lineage::Origins origins = lineage.of(readout) & ~Lineage::curved;
    followed.reads_derivatives |= (origins & Lineage::derivative) != 0;
    for (std::size_t i = 0; i < followed.results.size(); ++i) {
      const Tensor& result = followed.results[i];
      if (result.defined() && (origins & ~lineage.of(result)) != 0) followed.hidden[i].push_back(readout);
    }
  }
  return followed;
}

// A rule that looks at what it is given may take a short cut, as an iteration does on zeros. So the dependence on that
// is recorded at arbitrary values instead, in a term that is 0.
Followed recorded_at_arbitrary_values(const Rule& rule, std::span<const Tensor> given) {
  const MaskedExceptions masked;
  const Derivatives arbitrary = arbitrary_derivatives(rule);
  Derivatives fixed(given.size()), varying = arbitrary;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i].defined()) continue;
    fixed[i] = stop_gradient(given[i]);
    varying[i] = arbitrary[i] + (given[i] - fixed[i]);
  }
  Followed followed = follow(rule, varying);
  const Derivatives without = rule.bare(arbitrary);
  const Derivatives with = std::exchange(followed.results, rule.bare(fixed));
  for (std::size_t i = 0; i < with.size(); ++i) {
    if (with[i].defined() && without[i].defined()) accumulate(followed.results[i], with[i] - without[i]);
  }
  return followed;
}

}  // namespace

Derivatives run_users_rule(const Rule& rule, std::span<const Tensor> given) {
  Followed followed = follow(rule, given);
  if (followed.reads_derivatives && is_linear_as_recorded(rule)) {
    followed = recorded_at_arbitrary_values(rule, given);
  } else if (followed.reads_derivatives) {
    for (Derivatives& list : followed.hidden) std::ranges::copy_if(given, std::back_inserter(list), &Tensor::defined);
  }
  auto& [results, hidden, reads_derivatives] = followed;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].defined() || hidden[i].empty()) continue;
    results[i] = with_hidden_inputs(
        results[i], hidden[i],
        message(rule.call.name(), ": a higher derivative cannot pass through its rule, which reads tensors into C++ ",
                "numbers. Write the rule in ops, giving what it computes outside a custom_gradient of its own; or if ",
                "no derivative depends on those numbers, read them through stop_gradient."));
  }
  return std::move(results);
}

}  // namespace tapegrad::detail

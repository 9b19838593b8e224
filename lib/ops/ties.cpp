// These ops serve derivative rules only, so the registry does not list them.
#include "ops/ties.hpp"

#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/slice.hpp>

#include "launch/copy.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

struct FindTies : builtin::Discrete<FindTies> {
  static constexpr std::string_view name = "find_ties";
  bool singular;

  Tensor compute(const Tensor& values, const Tensor& sensitivity) const {
    return kernel::tie_table(name, kernel::find_ties(name, values, sensitivity, singular));
  }
  static constexpr auto batched = batch_leading;
};

// Its first input is the table.
struct TiedTerms : builtin::Discrete<TiedTerms> {
  static constexpr std::string_view name = "tied_terms";
  TieSummary summary;
  Ties::Kernel kernel;

  Tensor compute(std::span<const Tensor> inputs) const { return kernel(summary.lists(inputs[0]), inputs.subspan(1)); }
  static constexpr auto batched = batch_leading;
};

// A label is less than its place only in a tie.
bool has_tie(const Tensor& labels) {
  const DeviceScope beside_them(labels.device());
  return holds_anywhere(labels < cast(arange(labels.shape()[-1]), labels.dtype()));
}

}  // namespace

kernel::Ties TieSummary::lists(const Tensor& table) const {
  if (of_values || of_vectors) return kernel::ties_in(TiedTerms::name, table, singular);
  const Shape shape = without_axis(table.shape(), table.rank() - 2);
  return {singular, kernel::repeated(TiedTerms::name, shape, 0, table.dtype(), table.device()), {}, {}};
}

Ties Ties::find(std::string_view op, const Tensor& a, const Tensor& values, const Tensor& left, const Tensor& right) {
  const NoRecording unrecorded;
  const bool singular = right.defined();
  if (!kernel::may_have_ties(op, whole_batch(values), singular)) {
    return {{singular},
            kernel::repeated(op, with_axis(values.shape(), values.rank() - 1, 3), 0, a.dtype(), a.device())};
  }
  // Small values of a matrix with rows of many scales are known far better than its largest element suggests.
  const Tensor sensitivity = sum(abs(left) * matmul(abs(a), abs(singular ? right : left)), -2);
  Ties ties{{singular}, run_op(FindTies{{}, singular}, values, sensitivity)};
  ties.summary.of_values = has_tie(ties.row(kernel::TieRow::labels_of_values));
  ties.summary.of_vectors = has_tie(ties.row(kernel::TieRow::labels_of_vectors));
  return ties;
}

Tensor Ties::row(kernel::TieRow which) const { return slice(table, ellipsis(), static_cast<int>(which), all()); }

Tensor Ties::run(Kernel kernel, std::initializer_list<Tensor> operands) const {
  pool::Vector<Tensor> inputs{table};
  inputs.insert(inputs.end(), operands);
  return run_op(TiedTerms{{}, summary, kernel}, std::span<const Tensor>(inputs));
}

}  // namespace tapegrad::detail

// Proving that a model treats the rows of a batch one by one, however many there are.
//
// The model is called on one row, and then on two. In the second call a `RowTracker` proves from the ops that run that
// no value mixes the two. That holds for any number of rows if every node would run the same ops on them, which its
// `RowRole` says, and if no integer depends on their number but as a fixed multiple of it. Two calls tell the multiples
// from what is fixed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "autodiff/rows/row_tracker.hpp"
#include "import/run/execution.hpp"
#include "import/run/row_roles.hpp"

namespace tapegrad::importer {

/// Each member throws an `Error` that says why, if the proof fails at its step.
class RowProof {
 public:
  /// The outputs of `program` on the first `rows` of `sample`, which are 1 and then 2.
  Results call(const Program& program, const std::vector<Tensor>& sample, std::int64_t rows, Context context);
  void check_output(const Value& output) const;

  /// Runs the kernel of `step`, and sets the origin of its results.
  Results run(const Step& step, const Inputs& inputs);
  /// Before a conditional or a loop chooses by `selector`.
  void decide(const Step& step, const Value& selector) const;
  /// Runs a saved gradient, which may mix rows that the values do not. `values` are those of `pass_with_gradient`.
  void follow(const GradientRule& rule, Results& values, const Context& context);

 private:
  /// What a step gave for one row.
  struct Result {
    Shape shape;
    Tensor integers;  // if it may be a count
  };
  struct Run {
    const Step* step;
    std::vector<Result> results;
  };

  Results run_on_one_row(const Step& step, const Inputs& inputs);
  void check_arithmetic(OnCounts role, const Inputs& inputs) const;
  void check_use_of_rows(const Step& step, const RowRole& role, const Inputs& inputs) const;
  bool takes_every_row(const Step& step, const Inputs& inputs) const;
  Origin judge_integers(const Tensor& x, const Result& for_one_row);
  Origin judge_rows(const Value& value, const Result& for_one_row, bool is_filled);

  std::vector<Run> runs_on_one_row_;
  std::size_t next_run_ = 0;
  detail::pool::Map<std::uint64_t, Tensor> counts_for_one_row_;  // by the id of the count for two
  std::optional<detail::RowTracker> tracker_;                    // during the second call
};

/// Whether `program`, which neither writes nor draws, is proved to give the same on a few rows at a time as on all.
bool proves_independent_rows(const Program& program, const std::vector<Tensor>& sample, const Context& context);

}  // namespace tapegrad::importer

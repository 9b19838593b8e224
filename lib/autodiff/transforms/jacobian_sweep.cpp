#include "autodiff/transforms/jacobian_sweep.hpp"

#include <algorithm>

#include <tapegrad/ops/indexing.hpp>

#include "autodiff/forward/tangent_sweep.hpp"
#include "autodiff/rows/independent_rows.hpp"
#include "autodiff/transforms/example_jacobians.hpp"
#include "autodiff/transforms/unit_seeds.hpp"
#include "launch/copy.hpp"
#include "ops/op.hpp"
#include "ops/stacking.hpp"

namespace tapegrad::detail {
namespace {

class JacobianSweep {
 public:
  JacobianSweep(Tape& tape, const JacobianRequest& request)
      : tape_(tape), request_(request), blocks_(request.targets.size() * request.sources.size()) {
    const Derivatives no_cotangents(request.targets.size());
    tape.check_request({request.op, request.targets, no_cotangents, request.sources, request.unconnected});
  }

  Derivatives run() && {
    const PassSize size = measure();
    most_at_once_ = size.best_passes();
    std::int64_t forward_passes = 0, reverse_passes = 0;
    for (const Source& source : request_.sources) forward_passes += row_size(key_of(source));
    for (const Tensor& target : request_.targets) reverse_passes += row_size(target);
    const bool prefers_forward = request_.allows_forward_mode && forward_passes < reverse_passes;

    const std::int64_t passes = prefers_forward ? forward_passes : reverse_passes;
    if (passes > least_work_to_plan / size.bytes() && sweep_examples(passes)) return std::move(blocks_);
    if (prefers_forward && sweep_forwards()) return std::move(blocks_);
    for (std::size_t target = 0; target < request_.targets.size(); ++target) sweep_backwards(target);
    return std::move(blocks_);
  }

 private:
  // Passes over fewer bytes than this in all are over before a search for examples would pay.
  static constexpr std::int64_t least_work_to_plan = 1 << 20;

  std::int64_t row_size(const Tensor& x) const { return request_.rows == 0 ? 0 : x.size() / request_.rows; }
  bool wants(std::size_t target, std::size_t source) const { return !request_.wants || request_.wants(target, source); }

  PassSize measure() const {
    pool::Vector<TapeEntry*> targets, sources;
    for (const Tensor& target : request_.targets) targets.push_back(tape_.recording().find(target));
    for (const Source& source : request_.sources) sources.push_back(tape_.recording().find(key_of(source)));
    return PassSize(Paths(tape_.recording(), targets, sources, {}));
  }

  // If they are, one pass serves all the rows.
  bool rows_are_independent(std::span<const Tensor> targets) const {
    return request_.rows < 2 || proves_independent_rows(tape_, targets, request_.sources);
  }

  // The results of `pass` on `count` unit seeds for `x`, each as [count, rows, elements in a row].
  Derivatives run_passes(const Tensor& x, std::int64_t first, std::int64_t count, std::int64_t period,
                         std::int64_t rows, const std::function<Derivatives(const Tensor& seed)>& pass) const {
    std::optional<Level> level;
    if (count > 1) level.emplace(count);
    Derivatives results =
        pass(level ? unit_seeds(request_.op, *level, x, first, period) : unit_seed(request_.op, x, first, period));
    for (Tensor& result : results) {
      if (!result.defined()) continue;
      result = reshape(level ? level->unwrap(result) : result, {count, rows, rows == 0 ? 0 : result.size() / rows});
    }
    return results;
  }

  // Makes a block of what the passes gave, once each part is transposed to `order`. With no parts, it is zeros.
  void assemble(std::size_t target, std::size_t source, Derivatives parts, const Axes& order) {
    const Tensor& x = key_of(request_.sources[source]);
    const Shape shape{request_.rows, row_size(request_.targets[target]), row_size(x)};
    Tensor& block = blocks_[target * request_.sources.size() + source];
    if (parts.empty() || size_of(shape) == 0) {
      block = kernel::filled(request_.op, shape, 0, x.dtype(), x.device());
      return;
    }
    const auto passes_axis = static_cast<int>(std::ranges::find(order, 0) - order.begin());
    const bool is_in_order = passes_axis == 1 && parts[0].shape()[1] == 1;
    for (Tensor& part : parts) part = is_in_order ? std::move(part) : transpose(part, order);
    const bool is_whole = is_in_order && parts.size() == 1;
    block = reshape(is_whole ? parts[0] : concatenate_alike(parts, is_in_order ? 0 : passes_axis), shape);
  }

  // If the target is a batch of examples that meet the sources apart, one pass serves an element of each.
  bool sweep_examples(std::int64_t other_passes) {
    if (request_.rows != 1 || request_.targets.size() != 1 || is_exporting()) return false;
    Derivatives found = example_jacobians(tape_, request_.op, request_.targets[0], request_.sources, other_passes);
    for (std::size_t source = 0; source < found.size(); ++source) {
      if (wants(0, source)) blocks_[source] = std::move(found[source]);
    }
    return !found.empty();
  }

  // A pass for each element in a row of each source. It fails where only reverse mode is sure to be right.
  bool sweep_forwards() {
    if (!rows_are_independent(request_.targets)) return false;
    const Pause finished(tape_);
    for (std::size_t source = 0; source < request_.sources.size(); ++source) {
      const TangentSweep tangents_from(request_.op, tape_, request_.sources[source], request_.targets);
      if (!tangents_from.is_possible()) return false;
      const Tensor& x = key_of(request_.sources[source]);
      const std::int64_t passes = row_size(x), chunk = even_chunk(passes, most_at_once_);
      pool::Vector<Derivatives> columns(request_.targets.size());
      for (std::int64_t first = 0; first < passes; first += chunk) {
        const Derivatives tangents =
            run_passes(x, first, std::min(chunk, passes - first), passes, request_.rows, std::cref(tangents_from));
        for (std::size_t target = 0; target < tangents.size(); ++target) {
          if (tangents[target].defined() && wants(target, source)) columns[target].push_back(tangents[target]);
        }
      }
      for (std::size_t target = 0; target < columns.size(); ++target) {
        if (wants(target, source)) assemble(target, source, std::move(columns[target]), {1, 2, 0});
      }
    }
    return true;
  }

  // A pass for each element in a row of the target or, if rows may mix, for each element of it.
  void sweep_backwards(std::size_t target) {
    const Tensor& y = request_.targets[target];
    const bool together = y.size() == 0 || rows_are_independent({&y, 1});
    // An empty target still gets one pass, which finds unconnected sources and spends the tape.
    const std::int64_t per_row = std::max<std::int64_t>(row_size(y), 1);
    const std::int64_t passes = together ? per_row : y.size(), chunk = even_chunk(per_row, most_at_once_);
    pool::Vector<Derivatives> parts(request_.sources.size());
    for (std::int64_t first = 0, count = 0; first < passes; first += count) {
      const std::int64_t row = first / per_row;
      count = std::min(chunk, (row + 1) * per_row - first);
      if (!together && request_.callbacks.on_row) request_.callbacks.on_row(row);
      const bool last = target + 1 == request_.targets.size() && first + count == passes;
      const auto pass = [&](const Tensor& cotangent) {
        Derivatives gradients(parts.size());
        tape_.gradient({request_.op, {&y, 1}, {&cotangent, 1}, request_.sources, request_.unconnected, nullptr, last},
                       gradients);
        for (std::size_t source = 0; source < parts.size(); ++source) {
          Tensor& gradient = gradients[source];
          if (!wants(target, source)) gradient = {};
          if (gradient.defined() && !together) gradient = own_row(gradient, row, source);
        }
        return gradients;
      };
      const Derivatives found = run_passes(y, first, count, passes, together ? request_.rows : 1, std::cref(pass));
      for (std::size_t source = 0; source < parts.size(); ++source) {
        if (found[source].defined()) parts[source].push_back(found[source]);
      }
    }
    for (std::size_t source = 0; source < parts.size(); ++source) {
      if (!parts[source].empty()) assemble(target, source, std::move(parts[source]), {1, 0, 2});
    }
  }

  // The part of `gradient` that belongs to `row`.
  Tensor own_row(const Tensor& gradient, std::int64_t row, std::size_t source) const {
    // Unlike a slice, what is taken does not keep the whole gradient alive.
    Tensor own = take(gradient, tensor({row}).to(gradient.device()), 0);
    // A NaN in a row gives it NaN slopes even under a cotangent of zero, which says nothing about other rows.
    const auto count_slopes = [](const Tensor& x) { return count_nonzero(abs(x) > 0); };
    const auto& on_mixing = request_.callbacks.on_mixing;
    if (on_mixing && holds_anywhere(count_slopes(gradient) > count_slopes(own))) on_mixing(source);
    return own;
  }

  Tape& tape_;
  const JacobianRequest& request_;
  std::int64_t most_at_once_ = 1;
  Derivatives blocks_;
};

}  // namespace

Derivatives sweep_jacobians(Tape& tape, const JacobianRequest& request) { return JacobianSweep(tape, request).run(); }

}  // namespace tapegrad::detail

#include "autodiff/transforms/jacobian_sweep.hpp"

#include <algorithm>

#include <tapegrad/ops/indexing.hpp>

#include "autodiff/forward/tangent_sweep.hpp"
#include "autodiff/rows/independent_rows.hpp"
#include "launch/copy.hpp"
#include "ops/op.hpp"
#include "ops/stacking.hpp"

namespace tapegrad::detail {
namespace {

// Zeros like `x`, with a one at the row-major place `first` and at each `period` after it.
Tensor unit_seed(std::string_view op, const Tensor& x, std::int64_t first, std::int64_t period) {
  const Tensor seed = allocate_on_host(op, x.shape(), x.dtype());
  const auto fill = [&](auto* elements) {
    std::fill_n(elements, x.size(), 0);
    for (std::int64_t place = first; place < x.size(); place += period) elements[place] = 1;
  };
  x.dtype() == float32 ? fill(data_of<float>(seed)) : fill(data_of<double>(seed));
  return kernel::on_device(op, seed, x.device());
}

class JacobianSweep {
 public:
  JacobianSweep(Tape& tape, const JacobianRequest& request)
      : tape_(tape), request_(request), blocks_(request.targets.size() * request.sources.size()) {}

  Derivatives run() && {
    if (request_.allows_forward_mode && forward_mode_is_cheaper() && sweep_forwards()) return std::move(blocks_);
    for (std::size_t target = 0; target < request_.targets.size(); ++target) sweep_backwards(target);
    return std::move(blocks_);
  }

 private:
  std::int64_t row_size(const Tensor& x) const { return request_.rows == 0 ? 0 : x.size() / request_.rows; }
  bool wants(std::size_t target, std::size_t source) const { return !request_.wants || request_.wants(target, source); }

  bool forward_mode_is_cheaper() const {
    std::int64_t saved_passes = 0;
    for (const Tensor& target : request_.targets) saved_passes += row_size(target);
    for (const Source& source : request_.sources) saved_passes -= row_size(key_of(source));
    return saved_passes > 0;
  }

  // If they are, one pass serves all the rows.
  bool rows_are_independent(std::span<const Tensor> targets) const {
    if (request_.rows < 2) return true;
    const Derivatives no_cotangents(targets.size());
    tape_.check_request({request_.op, targets, no_cotangents, request_.sources, request_.unconnected});
    return proves_independent_rows(tape_, targets, request_.sources);
  }

  // Makes a block of the matrices that the passes gave, which go along `axis` of it. With none, it is zeros.
  void assemble(std::size_t target, std::size_t source, Derivatives parts, int axis) {
    const Tensor& x = key_of(request_.sources[source]);
    const Shape shape{request_.rows, row_size(request_.targets[target]), row_size(x)};
    blocks_[target * request_.sources.size() + source] =
        parts.empty() || size_of(shape) == 0 ? kernel::filled(request_.op, shape, 0, x.dtype(), x.device())
        : parts.size() == 1                  ? reshape(parts[0], shape)
                                             : with_shape(stack_alike(parts, axis), shape);
  }

  // A pass for each element in a row of each source. It fails where only reverse mode is sure to be right.
  bool sweep_forwards() {
    if (!rows_are_independent(request_.targets)) return false;
    const Pause finished(tape_);
    for (std::size_t source = 0; source < request_.sources.size(); ++source) {
      const TangentSweep tangents_from(request_.op, tape_, request_.sources[source], request_.targets);
      if (!tangents_from.is_possible()) return false;
      const Tensor& x = key_of(request_.sources[source]);
      pool::Vector<Derivatives> columns(request_.targets.size());
      for (std::int64_t pass = 0; pass < row_size(x); ++pass) {
        const Derivatives tangents = tangents_from(unit_seed(request_.op, x, pass, row_size(x)));
        for (std::size_t target = 0; target < tangents.size(); ++target) {
          if (!tangents[target].defined() || !wants(target, source)) continue;
          columns[target].push_back(with_shape(tangents[target], {request_.rows, row_size(tangents[target])}));
        }
      }
      for (std::size_t target = 0; target < columns.size(); ++target) {
        if (wants(target, source)) assemble(target, source, std::move(columns[target]), 2);
      }
    }
    return true;
  }

  // A pass for each element in a row of the target or, if rows may mix, for each element of it.
  void sweep_backwards(std::size_t target) {
    const Tensor& y = request_.targets[target];
    const bool together = y.size() == 0 || rows_are_independent({&y, 1});
    // An empty target still gets one pass, which checks the request and spends the tape.
    const std::int64_t passes = std::max<std::int64_t>(together ? row_size(y) : y.size(), 1);
    pool::Vector<Derivatives> parts(request_.sources.size());
    for (std::int64_t pass = 0; pass < passes; ++pass) {
      const std::int64_t row = together ? 0 : pass / row_size(y);
      if (!together && request_.callbacks.on_row) request_.callbacks.on_row(row);
      const Tensor cotangent = unit_seed(request_.op, y, pass, passes);
      const bool last = target + 1 == request_.targets.size() && pass + 1 == passes;
      Derivatives gradients(parts.size());
      tape_.gradient({request_.op, {&y, 1}, {&cotangent, 1}, request_.sources, request_.unconnected, nullptr, last},
                     gradients);
      for (std::size_t source = 0; source < parts.size(); ++source) {
        const Tensor& gradient = gradients[source];
        if (!gradient.defined() || !wants(target, source)) continue;
        const Shape shape{together ? request_.rows : 1, row_size(gradient)};
        parts[source].push_back(with_shape(together ? gradient : own_row(gradient, row, source), shape));
      }
    }
    for (std::size_t source = 0; source < parts.size(); ++source) {
      if (!parts[source].empty()) assemble(target, source, std::move(parts[source]), 1);
    }
  }

  // The part of `gradient` that belongs to `row`.
  Tensor own_row(const Tensor& gradient, std::int64_t row, std::size_t source) const {
    // Unlike a slice, what is taken does not keep the whole gradient alive.
    Tensor own = take(gradient, tensor({row}).to(gradient.device()), 0);
    // A NaN in a row gives it NaN slopes even under a cotangent of zero, which says nothing about other rows.
    const auto count_slopes = [](const Tensor& x) { return count_nonzero(abs(x) > 0).item<std::int64_t>(); };
    const auto& on_mixing = request_.callbacks.on_mixing;
    if (on_mixing && count_slopes(gradient) > count_slopes(own)) on_mixing(source);
    return own;
  }

  Tape& tape_;
  const JacobianRequest& request_;
  Derivatives blocks_;
};

}  // namespace

Derivatives sweep_jacobians(Tape& tape, const JacobianRequest& request) { return JacobianSweep(tape, request).run(); }

}  // namespace tapegrad::detail

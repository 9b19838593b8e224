#include "autodiff/jacobian.hpp"

#include <tapegrad/ops/joining.hpp>

#include "autodiff/independent_rows.hpp"
#include "kernel/copy.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace detail {
namespace {

void check_batched(std::string_view op, const Tensor& target, const Tensor& source) {
  if (target.rank() == 0 || source.rank() == 0 || target.shape()[0] != source.shape()[0]) {
    fail<ShapeError>(op, "the target ", target, " and the source ", source,
                     " must share a first axis, the batch. Use jacobian otherwise.");
  }
}

}  // namespace

Shape jacobian_shape(std::string_view op, const Tensor& target, const Tensor& source, int skipped) {
  if (target.rank() + source.rank() - skipped > max_rank) {
    fail<ShapeError>(op, "the rank is at most ", max_rank, ", which the Jacobian of ", target, " by ", source,
                     " would pass. Flatten one of them with reshape.");
  }
  Shape shape = target.shape();
  for (int axis = skipped; axis < source.rank(); ++axis) shape.push_back(source.shape()[axis]);
  checked_size(op, shape);
  return shape;
}

Tensor unit_vector(const Shape& shape, std::int64_t index, const Tensor& like) {
  Tensor unit = kernel::filled("jacobian", shape, 0, like.dtype(), like.device());
  kernel::copy_into(make_view(unit, {}, {}, index), kernel::filled("jacobian", {}, 1, like.dtype(), like.device()));
  return unit;
}

std::vector<Tensor> tape_jacobian(std::string_view op, Tape& tape, const Tensor& target,
                                  std::span<const Source> sources, Unconnected unconnected, bool batched) {
  check_floating(op, target);
  check_sources(op, sources);
  std::vector<Shape> shapes;
  for (const Source& source : sources) {
    if (batched) check_batched(op, target, detail::key_of(source));
    shapes.push_back(jacobian_shape(op, target, detail::key_of(source), batched ? 1 : 0));
  }
  if (batched) check_independent_rows(op, tape, target, sources);

  // An empty target still gets one pass, which checks the question and spends the tape.
  const Shape example(target.shape().begin() + (batched ? 1 : 0), target.shape().end());
  const std::int64_t passes = target.size() == 0 ? 1 : size_of(example);
  const std::int64_t batch = batched ? target.shape()[0] : 1;
  std::vector<std::vector<Tensor>> rows(sources.size());
  for (std::int64_t pass = 0; pass < passes; ++pass) {
    const Tensor weights =
        target.size() == 0 ? Tensor() : broadcast_to(unit_vector(example, pass, target), target.shape());
    std::vector<Tensor> gradients(sources.size());
    tape.answer({op, {&target, 1}, {&weights, 1}, sources, unconnected, nullptr, pass + 1 == passes}, gradients);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (!gradients[i].defined()) continue;
      rows[i].push_back(reshape(gradients[i], {batch, batch == 0 ? 0 : gradients[i].size() / batch}));
    }
  }

  std::vector<Tensor> jacobians(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (rows[i].empty()) continue;
    const Tensor& like = detail::key_of(sources[i]);
    jacobians[i] = target.size() == 0 ? kernel::filled(op, shapes[i], 0, like.dtype(), like.device())
                                      : reshape(concatenate(std::exchange(rows[i], {}), 1), shapes[i]);
  }
  return jacobians;
}

}  // namespace detail

Tensor GradientTape::jacobian(const Tensor& target, const Source& source, const JacobianOptions& options) {
  return detail::tape_jacobian("jacobian", *tape_, target, {&source, 1}, options.unconnected)[0];
}

std::vector<Tensor> GradientTape::jacobian(const Tensor& target, std::initializer_list<Source> sources,
                                           const JacobianOptions& options) {
  return detail::tape_jacobian("jacobian", *tape_, target, sources, options.unconnected);
}

std::vector<Tensor> GradientTape::jacobian(const Tensor& target, const Sources& sources,
                                           const JacobianOptions& options) {
  return detail::tape_jacobian("jacobian", *tape_, target, detail::list_of(sources), options.unconnected);
}

Tensor GradientTape::batch_jacobian(const Tensor& target, const Source& source, const JacobianOptions& options) {
  return detail::tape_jacobian("batch_jacobian", *tape_, target, {&source, 1}, options.unconnected, true)[0];
}

std::vector<Tensor> GradientTape::batch_jacobian(const Tensor& target, std::initializer_list<Source> sources,
                                                 const JacobianOptions& options) {
  return detail::tape_jacobian("batch_jacobian", *tape_, target, sources, options.unconnected, true);
}

std::vector<Tensor> GradientTape::batch_jacobian(const Tensor& target, const Sources& sources,
                                                 const JacobianOptions& options) {
  return detail::tape_jacobian("batch_jacobian", *tape_, target, detail::list_of(sources), options.unconnected, true);
}

}  // namespace tapegrad

#include "kernel/sparse.hpp"

#include <mutex>

#include "core/block.hpp"
#include "kernel/copy.hpp"
#include "kernel/map.hpp"

namespace tapegrad::kernel {
namespace {

struct Piece {
  Tensor values;
  detail::Strides strides;
  std::int64_t offset;

  void add_to(const Tensor& total) const {
    add_into(detail::make_view(total, values.shape(), strides, offset), values);
  }
};

// The sum of some pieces, which may overlap.
class Sparse final : public detail::Deferred {
 public:
  Sparse(const Shape& shape, DType dtype, Device device) : shape_(shape), dtype_(dtype), device_(device) {}

  void append(const Piece& piece) {
    pieces_.push_back(piece);
    stored_ += piece.values.size() + 1;
  }

  void append(const Sparse& other) {
    for (const Piece& piece : other.pieces_) append(piece);
  }

  void add_to(const Tensor& total) const {
    for (const Piece& piece : pieces_) piece.add_to(total);
  }

  Tensor write_out() const {
    Tensor total = filled("add", shape_, 0, dtype_, device_);
    add_to(total);
    return total;
  }

  const Tensor& dense() const override {
    const std::scoped_lock lock(mutex_);
    if (!dense_.defined()) dense_ = write_out();
    return dense_;
  }

  /// Forgets the dense tensor, for a sole owner that is about to append.
  void reopen() { dense_ = {}; }
  std::int64_t stored() const { return stored_; }

 private:
  Shape shape_;
  DType dtype_;
  Device device_;
  detail::pool::Vector<Piece> pieces_;
  std::int64_t stored_ = 0;
  mutable std::mutex mutex_;
  mutable Tensor dense_;
};

std::shared_ptr<Sparse> make_sparse(const Shape& shape, const Tensor& like) {
  return std::allocate_shared<Sparse>(detail::pool::Allocator<Sparse>(), shape, like.dtype(), like.device());
}

Sparse* sparse_of(const Tensor& x) {
  const auto* recipe = detail::recipe_of(x);
  return recipe ? static_cast<Sparse*>(recipe->get()) : nullptr;
}

Tensor add_both_sparse(const Tensor& a, const Tensor& b, bool reuse_a) {
  Sparse& first = *sparse_of(a);
  const Sparse& second = *sparse_of(b);
  // Past the size of the dense tensor, pieces only cost memory.
  if (first.stored() + second.stored() > a.size()) {
    Tensor total = first.write_out();
    second.add_to(total);
    return total;
  }
  if (reuse_a && &first != &second && detail::is_only_handle(a) && detail::recipe_of(a)->use_count() == 1) {
    first.reopen();
    first.append(second);
    return detail::alias(a);
  }
  auto sum = make_sparse(a.shape(), a);
  sum->append(first);
  sum->append(second);
  return detail::defer(std::move(sum), a.shape(), a.dtype(), a.device());
}

Tensor add_to_dense(const Tensor& dense, const Sparse& sparse, bool reuse) {
  Tensor total = reuse && detail::is_sole_owner(dense) ? detail::alias(dense) : copy("add", dense, dense.dtype());
  sparse.add_to(total);
  return total;
}

}  // namespace

Tensor sparse_region(const Tensor& values, const Shape& shape, const detail::Strides& strides, std::int64_t offset) {
  auto sparse = make_sparse(shape, values);
  // Writing out a sparse piece now keeps recipes from nesting.
  sparse->append({sparse_of(values) ? sparse_of(values)->dense() : values, strides, offset});
  return detail::defer(std::move(sparse), shape, values.dtype(), values.device());
}

Tensor add_sparse(const Tensor& a, const Tensor& b, unsigned reusable) {
  if ((!sparse_of(a) && !sparse_of(b)) || a.shape() != b.shape()) return {};
  if (!sparse_of(a)) return add_to_dense(a, *sparse_of(b), (reusable & 1U) != 0);
  if (!sparse_of(b)) return add_to_dense(b, *sparse_of(a), (reusable & 2U) != 0);
  return add_both_sparse(a, b, (reusable & 1U) != 0);
}

}  // namespace tapegrad::kernel

#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

#include "core/shapes.hpp"

namespace tapegrad::detail {

/// The recipe for a tensor whose elements are written out only if an op needs them. A kind of recipe must define the
/// first two members. It overrides the others for the ops that it can do more cheaply than by writing itself out.
/// In each of them, `self` is a tensor that has this recipe.
class Deferred {
 public:
  explicit Deferred(bool is_batched = false) : is_batched_(is_batched) {}
  Deferred(const Deferred&) = delete;
  Deferred& operator=(const Deferred&) = delete;
  virtual ~Deferred() = default;

  /// The elements, contiguous. Any thread may ask, and all get the same tensor.
  virtual const Tensor& dense() const = 0;
  /// Whether `dense` has been called.
  virtual bool is_written_out() const = 0;

  /// Each of these gives the result of an op, or an undefined tensor to leave the op to its usual kernel.
  virtual Tensor reshaped(const Tensor& /*self*/, const Shape& /*shape*/) const { return {}; }
  /// A step along axis i of `self` is one of `steps[i]` among the row-major elements of the result.
  virtual Tensor transposed(const Tensor& /*self*/, const Shape& /*shape*/, const Strides& /*steps*/) const {
    return {};
  }
  virtual Tensor summed(const Tensor& /*self*/, AxisSet /*axes*/, bool /*keep_axes*/) const { return {}; }
  /// `a + b`, one of which has this recipe. If bit 0 or 1 of `reusable` is set, the result may take over `a` or `b`.
  virtual Tensor added(const Tensor& /*a*/, const Tensor& /*b*/, unsigned /*reusable*/) const { return {}; }

  /// The same value in the form that is best for reading or viewing a part of it. If that is deferred too, its recipe's
  /// next two members do what `strides_of` and `make_view` do.
  virtual Tensor indexable(const Tensor& /*self*/) const { return dense(); }
  virtual Strides strides() const { return row_major_strides(dense().shape()); }
  virtual Tensor view(const Shape& shape, const Strides& strides, std::int64_t offset) const;

  /// Whether a variable may hold it as it is, and not write it out.
  virtual bool may_be_stored() const { return false; }
  /// Whether it still has real work to do and keeps large operands for that. A tape writes out such a gradient before
  /// it returns.
  virtual bool is_costly() const { return false; }

  /// Whether it is a `Batched`. Every op asks, so this is not virtual.
  bool is_batched() const { return is_batched_; }

 private:
  bool is_batched_;
};

}  // namespace tapegrad::detail

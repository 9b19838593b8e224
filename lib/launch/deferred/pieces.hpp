// The terms, or pieces, whose sum is a sparse tensor. A piece addresses elements by their flat row-major index, so it
// stays valid when the tensor is reshaped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include <tapegrad/core/tensor.hpp>

#include "launch/deferred/pages.hpp"

namespace tapegrad::kernel {

/// Values that are added to a strided view of the tensor, as in the gradient of a slice.
struct Region {
  Tensor values;
  detail::Strides strides;
  std::int64_t offset;
};

/// Values that are added at `positions`, as in the gradient of a gather. Both tensors are contiguous.
struct Scattered {
  Tensor values;
  Tensor positions;
  Picking picking;
};

/// The matrix product of `left` and `right`, which has not been computed yet.
struct Factors {
  Tensor left, right;
};

using Piece = std::variant<Region, Scattered, Factors>;

/// The piece that has `values` in `runs` of an array of `size` elements.
Piece piece_in(const Runs& runs, const Tensor& values, std::int64_t size);

/// For a piece that is not `Factors`: its values, and the elements that they are added to. `runs_of` needs the piece to
/// be on the host.
const Tensor& values_of(const Piece& piece);
Runs runs_of(const Piece& piece);

/// The number of elements that `piece` holds.
std::int64_t size_of(const Piece& piece);

/// Adds `piece` to a contiguous `total`. Unless it is a product, a float32 piece may go to a float64 total.
void add_piece(const Tensor& total, const Piece& piece);

/// Adds `piece`, whose elements are `runs`, to a paged `total`. The additions are rounded as they would be in `dtype`.
void add_piece(Pages& total, const Runs& runs, const Piece& piece, DType dtype);

/// A persistent list: a copy takes constant time, and does not see what is appended to the original.
class PieceList {
 public:
  using Pieces = detail::pool::Vector<const Piece*>;

  bool empty() const { return !last_; }
  void push_back(Piece piece);
  Pieces pieces() const;

  /// The latest cached sum of a prefix of the list, if any copy of the list has stored one, and the pieces after that
  /// prefix.
  struct Progress {
    std::optional<Pages> sum;
    Pieces rest;
  };
  Progress recall() const;
  /// Caches the sum of all the pieces. The list must not be empty. Any thread may call it.
  void remember(const Pages& sum) const;

 private:
  struct Link;

  std::shared_ptr<const Link> last_;
};

}  // namespace tapegrad::kernel

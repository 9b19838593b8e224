// The terms of a sparse tensor. Each is placed in the row-major order of the elements, so it holds for any shape of
// their number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include <tapegrad/core/tensor.hpp>

#include "kernel/pages.hpp"

namespace tapegrad::kernel {

/// Values at `offset` and `strides`.
struct Region {
  Tensor values;
  detail::Strides strides;
  std::int64_t offset;
};

/// Values, and the positions at which they are added to zeros. Both are contiguous.
struct Scattered {
  Tensor values;
  Tensor positions;
  Picking picking;
};

/// The product of two matrices.
struct Factors {
  Tensor left, right;
};

using Piece = std::variant<Region, Scattered, Factors>;

/// The piece that has `values` in `runs` of an array of `size` elements.
Piece piece_in(const Runs& runs, const Tensor& values, std::int64_t size);

/// The values of a piece that is no product, and on the host, their places.
const Tensor& values_of(const Piece& piece);
Runs runs_of(const Piece& piece);

/// The number of elements that `piece` holds.
std::int64_t size_of(const Piece& piece);

/// Adds `piece` to a contiguous `total`. Unless it is a product, a float32 piece may go to a float64 total.
void add_piece(const Tensor& total, const Piece& piece);

/// The same for `total`, where the piece lies in `runs`. The sums have the bits that they would have in `dtype`.
void add_piece(Pages& total, const Runs& runs, const Piece& piece, DType dtype);

/// A persistent list: a copy takes constant time, and does not see what is appended to the original.
class PieceList {
 public:
  using Pieces = detail::pool::Vector<const Piece*>;

  bool empty() const { return !last_; }
  void push_back(Piece piece);
  Pieces pieces() const;

  /// The sum of the first pieces, as some copy of the list remembered it, and the pieces after those.
  struct Progress {
    std::optional<Pages> sum;
    Pieces rest;
  };
  Progress recall() const;
  /// Notes the sum of all the pieces, of which there must be some. Any thread may.
  void remember(const Pages& sum) const;

 private:
  struct Link;

  std::shared_ptr<const Link> last_;
};

}  // namespace tapegrad::kernel

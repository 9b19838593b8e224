#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

#include "launch/deferred/pieces.hpp"

namespace tapegrad::kernel {

/// A flat array that is stored as a sum of pieces, which may overlap. A copy takes constant time. A sum of many float32
/// pieces is computed in float64, and rounded once.
class PieceSum {
 public:
  PieceSum(std::int64_t size, DType dtype, Device device) : size_(size), dtype_(dtype), device_(device) {}

  void add(Piece piece);
  /// The amortized cost is proportional to the pieces of `other`, however many this sum has.
  void add(const PieceSum& other);

  /// The elements, contiguous.
  Tensor write_out() const;
  /// The same sum as pieces of its own dtype, which can be added one after another with no drift.
  PieceList summands() const;

  /// Whether `pages` may be called: the array is large and on the host, and no product is still to be computed.
  bool has_pages() const { return are_few(1, size_) && device_.is_cpu() && !owes_product_; }
  /// Whether it `has_pages`, and its pieces touch only a few of its elements.
  bool is_thin() const { return has_pages() && !folded_.defined() && are_few(stored_, size_); }
  /// The same values as `write_out`, perhaps in a wider dtype. It caches the sum, so a later call costs only the pieces
  /// that were added since.
  Pages pages() const;

  /// Whether it is thin, and has not been rebuilt so often that doing so again could make a loop quadratic.
  bool is_cheap_to_rebuild() const;
  /// Both need `is_cheap_to_rebuild`. `placed_in` embeds the sum at `placement` in an array of `size` zeros.
  /// `overwritten` replaces the elements of `runs` with `values`.
  PieceSum placed_in(std::int64_t size, const Placement& placement) const;
  PieceSum overwritten(const Runs& runs, const Tensor& values) const;

  /// If every piece holds whole rows of the same table, that table's number of rows. Otherwise 0.
  std::int64_t rows() const { return rows_; }
  /// Both need `rows() != 0`. `merged_rows` gives one piece whose values match `write_out` bit for bit. `named_rows`
  /// gives the indices of the rows that the pieces touch, perhaps with repeats.
  Scattered merged_rows() const;
  Tensor named_rows() const;

  /// How many pieces were ever added.
  std::int64_t terms() const { return terms_; }
  /// Whether any of them was a product.
  bool has_product() const { return has_product_; }

 private:
  bool is_long() const;
  DType sum_dtype() const { return is_long() ? float64 : dtype_; }

  void append(Piece piece);
  void clear_pieces();
  Tensor total(bool reuses_folded) const;
  Runs support() const;
  Scattered summed_rows() const;
  Tensor places_of_all_rows() const;

  std::int64_t size_;
  DType dtype_;
  Device device_;
  Tensor folded_;  // the dense sum of the pieces that were removed from the list, if any were
  PieceList list_;
  std::int64_t stored_ = 0;  // the elements that the list holds, and one more for each piece
  std::int64_t rows_ = 0;
  std::int64_t terms_ = 0;
  int rebuilds_ = 0;
  bool has_product_ = false;
  bool owes_product_ = false;
};

}  // namespace tapegrad::kernel

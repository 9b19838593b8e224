#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

#include "kernel/pieces.hpp"

namespace tapegrad::kernel {

/// A vector that is the sum of pieces, which may overlap. A copy takes constant time. Many float32 pieces are added in
/// float64, and rounded once.
class PieceSum {
 public:
  PieceSum(std::int64_t size, DType dtype, Device device) : size_(size), dtype_(dtype), device_(device) {}

  void add(Piece piece);
  /// Costs only the pieces of `other`, on average.
  void add(const PieceSum& other);

  /// The elements, contiguous.
  Tensor write_out() const;
  /// The same sum as pieces of its own dtype, which can be added one after another with no drift.
  PieceList summands() const;

  /// Whether it is large, on the host, and owes no product, as `pages` needs.
  bool has_pages() const { return are_few(1, size_) && device_.is_cpu() && !owes_product_; }
  /// Whether it has pages, and all but a few of its elements are zeros that no piece names.
  bool is_thin() const { return has_pages() && !folded_.defined() && are_few(stored_, size_); }
  /// The bits of `write_out`, perhaps in a wider dtype, at the cost of the pieces since an earlier sum was asked.
  Pages pages() const;

  /// Whether it is thin, and has not been rebuilt so often that doing so again could make a loop quadratic.
  bool is_cheap_to_rebuild() const;
  /// These two need that. The sum as it lies at `placement` in zeros of `size`, and with `values` in `runs`.
  PieceSum placed_in(std::int64_t size, const Placement& placement) const;
  PieceSum overwritten(const Runs& runs, const Tensor& values) const;

  /// The number of rows in the table of which every piece holds whole rows, or else 0.
  std::int64_t rows() const { return rows_; }
  /// These two need rows. One piece with the bits of `write_out`, and the positions, some perhaps repeated.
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
  Tensor folded_;  // the sum of the pieces that have left the list, if any have
  PieceList list_;
  std::int64_t stored_ = 0;  // the elements that the list holds, and one more for each piece
  std::int64_t rows_ = 0;
  std::int64_t terms_ = 0;
  int rebuilds_ = 0;
  bool has_product_ = false;
  bool owes_product_ = false;
};

}  // namespace tapegrad::kernel

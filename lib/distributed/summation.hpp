#pragma once

#include <cstdint>
#include <vector>

#include "distributed/elements.hpp"

namespace tapegrad::detail {

/// A nonblocking, in-place all-reduce, as a reduce-scatter and an all-gather: each rank sums one part of the array in
/// rank order, and sends the result to the others. MPI_Allreduce is not used because its rounding depends on the
/// length, the network and the version of MPI.
class Summation {
 public:
  /// MPI matches messages in order, so all ranks must start and advance the summations of one `channel` in the same
  /// order.
  Summation(const Ranks& ranks, Elements values, int channel);
  Summation(const Summation&) = delete;
  Summation& operator=(const Summation&) = delete;
  ~Summation();

  /// Makes what progress it can without blocking. Returns whether this rank has sent its sums.
  bool advance();
  /// Blocks until this rank has sent its sums.
  void send_sums();
  /// Waits for the result.
  const Tensor& finish();

 private:
  std::int64_t start_of(int rank) const;
  int length_of(int rank) const;
  void abandon_if_broken() noexcept;
  void exchange(int tag, bool sums);

  const Ranks& ranks_;
  Elements values_, parts_;
  int channel_;
  bool summed_ = false;
  std::vector<MPI_Request> requests_;
};

/// An `all_reduce` may run between an optimizer's buckets, at a different point on each rank, so each has its own
/// channel.
inline constexpr int immediate_channel = 0, bucket_channel = 1;

/// The sum over the ranks, on the host.
Tensor sum_over(const Ranks& ranks, const Tensor& x);

}  // namespace tapegrad::detail

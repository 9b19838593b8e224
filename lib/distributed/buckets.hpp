// Dense gradients are packed into buckets. A bucket is sent as soon as it and all earlier ones are full.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "distributed/summation.hpp"

namespace tapegrad::detail {

/// The bucket and offset of each variable's gradient. It is the same on every rank.
class BucketPlan {
 public:
  struct Place {
    std::size_t bucket;
    std::int64_t offset;  // of the gradient; one more element follows it, which counts the ranks that had a gradient
  };
  struct Bucket {
    DType dtype;
    std::int64_t size = 0;
    std::size_t members = 0;
  };

  explicit BucketPlan(std::size_t variables) : places_(variables) {}

  /// Assigns a variable the next free place. Append variables in the order in which their gradients become ready.
  void append(std::size_t index, const Variable& variable);

  const std::optional<Place>& place_of(std::size_t index) const { return places_[index]; }
  const std::vector<Bucket>& buckets() const { return buckets_; }

 private:
  std::vector<std::optional<Place>> places_;
  std::vector<Bucket> buckets_;
};

/// The buckets of one step.
class Buckets {
 public:
  /// Each gradient is multiplied by `share`.
  Buckets(Ranks& ranks, const BucketPlan& plan, const std::vector<Variable>& variables, double share);
  Buckets(const Buckets&) = delete;
  Buckets& operator=(const Buckets&) = delete;
  /// The other ranks wait for every bucket, so even a step that fails sends them all.
  ~Buckets();

  /// Stores the gradient of a variable that is in the plan. An undefined tensor means that this rank has none.
  void put(std::size_t index, const Tensor& gradient);

  /// Treats the gradients that were not `put` as undefined, and sends the remaining buckets.
  void close();

  /// Waits for the sums, and stores in `gradients` that of each variable in the plan.
  void finish(std::vector<Tensor>& gradients);

 private:
  void wait();

  Ranks& ranks_;
  const BucketPlan& plan_;
  const std::vector<Variable>& variables_;
  double share_;
  std::vector<bool> given_;
  std::vector<Elements> contents_;
  std::vector<std::size_t> missing_;  // for each bucket, how many gradients it still waits for
  std::deque<Summation> sent_;
};

}  // namespace tapegrad::detail

// Mini-batches of the rows of tensors, in an order that a checkpoint can take up again.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

struct BatchesOptions {
  /// With the number of an epoch, all that its order depends on.
  std::uint64_t seed = 0;
  /// Whether each epoch has an order of its own. If not, the rows keep theirs and batches are views.
  bool shuffle = true;
  /// Whether to leave out an epoch's last batch if it is short.
  bool drop_remainder = false;
};

namespace detail {

struct BatchesState;
struct BatchesAccess;

}  // namespace detail

/// The part of `Batches` that is the same for any number of tensors.
class TAPEGRAD_API AnyBatches {
 public:
  AnyBatches(const AnyBatches&) = default;
  AnyBatches& operator=(const AnyBatches&) & = default;
  ~AnyBatches() = default;

  /// The number of batches in an epoch.
  std::int64_t size() const;
  /// The number of epochs that have ended. One ends when a loop over it does, or when `next` gives its last batch.
  std::int64_t epoch() const;
  /// The number of batches that the current epoch has given.
  std::int64_t position() const;

 private:
  friend struct detail::BatchesAccess;
  template <std::size_t Count>
  friend class Batches;

  AnyBatches(std::span<const Tensor> tensors, std::int64_t batch_size, const BatchesOptions& options);

  void take_next(std::span<Tensor> batch) const;
  /// Ends the epoch instead, and gives false, if it has no batch left.
  bool take_in_epoch(std::span<Tensor> batch) const;
  void detach();

  std::shared_ptr<detail::BatchesState> state_;
};

/// A handle to an endless series of batches, each with the same rows of `Count` tensors. An epoch gives every row once.
///
///     Batches batches({images, labels}, 64);
///     while (batches.epoch() < 10) {
///       for (const auto& [x, y] : batches) train(x, y);
///     }
template <std::size_t Count>
class Batches : public AnyBatches {
 public:
  /// The same rows of each tensor.
  using Batch = std::array<Tensor, Count>;

  /// Takes a batch when it is made and each time that it is incremented.
  class Iterator {
   public:
    /// What makes it an input iterator.
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    const Batch& operator*() const { return batch_; }
    Iterator& operator++() {
      ended_ = !batches_->take_in_epoch(batch_);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return ended_; }

   private:
    friend Batches;
    explicit Iterator(const Batches& batches) : batches_(&batches) { ++*this; }

    const Batches* batches_;
    Batch batch_;
    bool ended_ = false;
  };

  /// `tensors` must agree in the length of their first axis.
  Batches(const Tensor (&tensors)[Count], std::int64_t batch_size, const BatchesOptions& options = {})
      : AnyBatches(tensors, batch_size, options) {}

  /// The next batch, going on from one epoch to another.
  Batch next() const {
    Batch batch;
    take_next(batch);
    return batch;
  }

  /// A loop runs through what is left of the current epoch. `begin` takes its first batch.
  Iterator begin() const { return Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

  /// Another series at the same place, which shares the tensors.
  Batches clone() const {
    Batches copy = *this;
    copy.detach();
    return copy;
  }
};

}  // namespace tapegrad

// size() counts a whole epoch, and a loop only what is left of one.
template <std::size_t Count>
inline constexpr bool std::ranges::disable_sized_range<tapegrad::Batches<Count>> = true;

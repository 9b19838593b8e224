#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "dispatch/hidden_inputs.hpp"

namespace tapegrad::detail {

/// Follows a user's function or rule, to tell what each value derives from, and which were read out into C++.
class Lineage {
 public:
  /// A set of these.
  using Origins = unsigned;
  static constexpr Origins derivative = 1;  // a tracked cotangent or tangent that a rule was given
  static constexpr Origins primal = 2;      // any other tracked value
  static constexpr Origins outside = 4;     // a tensor made from C++ numbers, which may hide a tracked value
  static constexpr Origins curved = 8;      // by way of an op that is not linear

  /// `origins` tells those of a value that was made before.
  explicit Lineage(std::function<Origins(const Tensor&)> origins);

  Origins of(const Tensor& tensor) const { return follower_->origins_of(tensor); }
  /// Those that derive from a tracked value.
  const std::vector<Tensor>& readouts() const { return follower_->readouts; }

 private:
  struct Follower final : Recorder {
    explicit Follower(std::function<Origins(const Tensor&)> origins)
        : Recorder(Role::follower), earlier(std::move(origins)) {}

    void record(const Application& application) override;
    bool tracks(const Tensor& /*tensor*/) const override { return false; }
    Origins origins_of(const Tensor& tensor) const;
    void note_readout(const Tensor& tensor);

    std::function<Origins(const Tensor&)> earlier;
    std::unordered_map<std::uint64_t, Origins> made;
    std::vector<Tensor> readouts;
  };

  Listening<Follower> follower_;
  ReadoutsFor<Follower> listener_;
};

}  // namespace tapegrad::detail

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dispatch/recorder.hpp"
#include "dispatch/survivors.hpp"

namespace tapegrad::detail {

/// Sums up a computation, so that a second run can be checked against the first. The order of its parts does not count.
class Fingerprint {
 public:
  void add(std::uint64_t word);
  void add(const Tensor& tensor);
  bool matches(const Fingerprint& other) const;

 private:
  std::uint64_t total_ = 0;
  Tensor total_on_gpu_;  // a weighted sum, which spares copying tensors to the host
};

/// Follows one run of a recomputed function. A value is "dependent" if it derives from an argument, a variable or a
/// captured tensor; each is numbered as it is made, so that another run can find the same one.
class Transcript final : public Recorder {
 public:
  using IsCaptured = std::function<bool(const Tensor&)>;

  /// The side results are the values that `wanted` numbers, or without that, those that outlive the run.
  Transcript(const std::vector<Tensor>& arguments, IsCaptured is_captured, const std::vector<std::size_t>* wanted);

  void record(const Application& application) override;
  bool tracks(const Tensor& tensor) const override;
  void notice(const Variable& variable) override;
  bool reads_inputs() const override { return true; }

  /// Ends the run, and gives its side results by their numbers.
  std::map<std::size_t, Tensor> finish(const std::vector<Tensor>& outputs);

  /// Of the ops on dependent values, the constants that they took, and the results.
  const Fingerprint& fingerprint() const { return fingerprint_; }
  bool is_singular() const { return is_singular_; }
  /// Whether forward mode could disagree with the reverse rule of some op.
  bool reverse_decides() const { return reverse_decides_; }

 private:
  void add_dependent(const Tensor& tensor);

  IsCaptured is_captured_;
  const std::vector<std::size_t>* wanted_;
  const std::vector<Tensor>& arguments_;
  std::unordered_map<std::uint64_t, std::size_t> numbers_;
  std::unordered_set<std::uint64_t> keys_, large_constants_;
  Survivors survivors_;
  std::map<std::size_t, Tensor> side_results_;
  std::size_t count_ = 0;
  Fingerprint fingerprint_;
  bool is_singular_ = false;
  bool reverse_decides_ = false;
};

}  // namespace tapegrad::detail

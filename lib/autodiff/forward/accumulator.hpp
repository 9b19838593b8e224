#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include <tapegrad/autodiff/source.hpp>

#include "autodiff/zeros.hpp"
#include "core/pooled_map.hpp"
#include "dispatch/recorder.hpp"
#include "launch/deferred/footprint.hpp"

namespace tapegrad::detail {

/// The state behind a `ForwardAccumulator`.
class Accumulator final : public Recorder {
 public:
  Accumulator();

  bool tracks(const Tensor& tensor) const override { return entries_.contains(id_of(tensor)); }
  void record(const Application& application) override;
  void disown(const Tensor& tensor) override;

  /// `zeros` is empty, or has what is known of each tangent.
  void seed(std::span<const Source> primals, std::span<const Tensor> tangents, std::span<const Zeros> zeros = {});
  Tensor jvp(const Tensor& target, Unconnected unconnected);
  Zeros zeros_of(const Tensor& target) const;

 private:
  struct Entry {
    Tensor primal;  // held, so that its count tells when nobody else can ask for the tangent
    Tensor tangent;
    Zeros zeros = {};
    // A missing derivative is an error only for whoever asks for a tangent that needs it, as in reverse mode.
    std::exception_ptr failure = {};
  };
  Derivatives run_rule(const Application& application, std::span<const Tensor> tangents, Reach zeros);
  void add_own_work(IdSpan made);
  bool is_own_work(const Tensor& tensor) const;
  void add(Entry entry);
  void drop_unreachable();
  std::int64_t weight() const;

  pool::Map<std::uint64_t, Entry> entries_;
  std::vector<Variable> variables_;
  /// What was made, unrecorded, in rules that a tape recorded. That tape's backward pass brings those values back.
  std::vector<IdSpan> own_work_;
  std::uint64_t since_;
  kernel::Footprint footprint_;  // of the primals
  std::int64_t next_sweep_ = 0;
};

}  // namespace tapegrad::detail

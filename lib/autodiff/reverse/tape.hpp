#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <tapegrad/autodiff/gradient_tape.hpp>

#include "autodiff/reverse/recording.hpp"

namespace tapegrad::detail {

/// What to differentiate, and how.
struct GradientRequest {
  std::string_view op;
  std::span<const Tensor> targets;
  std::span<const Tensor> cotangents;  // one for each target; an undefined one stands for ones
  std::span<const Source> sources;
  Unconnected unconnected;
  const decltype(GradientOptions::on_ready)* on_ready = nullptr;
  bool last = true;        // whether it spends a tape that is not persistent
  Reach* zeros = nullptr;  // of the cotangents and the gradients, for a pass within another
};

/// The state behind a `GradientTape`, and the rules of its use.
class Tape final : public Recorder {
 public:
  struct Watch {
    const TapeEntry* entry;
    std::optional<Variable> variable;
    std::uint64_t since;  // an id from the moment at which it began
  };

  /// The state of a tape from when its rules `begin` to run. A tape that is not persistent is then spent at the end of
  /// this scope, even by an exception, unless `finish` says that more is to come. So it must outlive any pass.
  class Differentiating {
   public:
    explicit Differentiating(Tape& tape) : tape_(tape) {}
    Differentiating(const Differentiating&) = delete;
    Differentiating& operator=(const Differentiating&) = delete;
    ~Differentiating();

    void begin();
    /// For a gradient of `targets`, with an identity of its own, that is about to be handed out.
    void mark_result(const Tensor& gradient, std::span<const Tensor> targets) const;
    void finish(bool last) { spends_ &= last; }

   private:
    Tape& tape_;
    std::optional<Pause> not_its_own_;
    bool spends_ = false;
  };

  explicit Tape(GradientTapeOptions options);

  void record(const Application& application) override;
  bool tracks(const Tensor& tensor) const override { return recording_.find(tensor) != nullptr; }
  void notice(const Variable& variable) override;
  void disown(const Tensor& tensor) override;

  void watch(std::span<const Source> sources);
  std::vector<Variable> watched_variables() const;
  /// Writes one gradient for each source to `gradients`.
  void gradient(const GradientRequest& request, std::span<Tensor> gradients);
  /// Fails as `gradient` would for bad arguments.
  void check_request(const GradientRequest& request);
  void reset();
  Recording& recording() { return recording_; }
  const Recording& recording() const { return recording_; }
  /// Their entries are gone once it is spent.
  std::span<const Watch> watches() const { return watches_; }
  /// An id from before all that it has recorded.
  std::uint64_t first_id() const { return first_id_; }
  bool spent() const { return spent_; }

  /// Whether it records a rule in order to transpose it.
  bool records_rule = false;

 private:
  void begin_watching(const Source& source);
  void check_usable(std::string_view op) const;
  void check_not_strayed(const GradientRequest& request, const Tensor& target) const;
  [[noreturn]] void refuse_unconnected(const GradientRequest& request, std::size_t index) const;
  void spend() noexcept;

  GradientTapeOptions options_;
  Recording recording_;
  pool::Vector<Watch> watches_;
  std::uint64_t since_;
  std::uint64_t first_id_ = fresh_id();
  bool spent_ = false;
  bool busy_ = false;
};

struct TapeAccess {
  static Tape& tape(const GradientTape& tape) { return *tape.tape_; }
};

/// The gradients of the targets that are defined and have a cotangent, for a rule that runs a tape of its own.
/// Undefined stands for zero.
std::vector<Tensor> pull_back(std::string_view op, const GradientTape& tape, std::span<const Tensor> targets,
                              std::span<const Tensor> cotangents, std::span<const Source> sources,
                              const Reach* zeros = nullptr);

/// Notes that this thread differentiates by `source`, so that another that computes from it is noticed.
void claim_source(const Source& source);

/// "the source float32[3]" or "source 2, the variable "w" (float32[3]),", for messages.
std::string describe_source(std::span<const Source> sources, std::size_t index);

/// Fails in the name of `op` unless each source is defined and floating.
void check_sources(std::string_view op, std::span<const Source> sources);

/// The same, and unless each has a tangent of its own dtype and shape.
void check_tangents(std::string_view op, std::span<const Source> sources, std::span<const Tensor> tangents);

}  // namespace tapegrad::detail

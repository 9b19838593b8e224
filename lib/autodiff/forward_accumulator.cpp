#include <algorithm>
#include <exception>
#include <unordered_map>

#include <tapegrad/autodiff/forward_accumulator.hpp>

#include "autodiff/journal.hpp"
#include "autodiff/tangent.hpp"
#include "autodiff/tape.hpp"
#include "core/finally.hpp"
#include "kernel/footprint.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace detail {

class Accumulator final : public Recorder {
 public:
  Accumulator() : Recorder(/*runs_ops=*/true) {}

  bool tracks(const Tensor& tensor) const override { return entries_.contains(id_of(tensor)); }
  void record(const Application& application) override;
  void seed(std::span<const Source> primals, std::span<const Tensor> tangents);
  Tensor jvp(const Tensor& target, Unconnected unconnected);

 private:
  struct Entry {
    Tensor primal;  // held, so that its count tells when nobody else can ask for the tangent
    Tensor tangent;
    // A missing derivative is an error only for whoever asks for a tangent that needs it, as in reverse mode.
    std::exception_ptr failure = {};
  };

  Recorders pause_from_here();
  void add(Entry entry);
  void drop_unreachable();
  std::int64_t weight() const;

  std::unordered_map<std::uint64_t, Entry, std::hash<std::uint64_t>, std::equal_to<>,
                     pool::Allocator<std::pair<const std::uint64_t, Entry>>>
      entries_;
  kernel::Footprint footprint_;  // of the primals
  std::int64_t next_sweep_ = 0;
};

namespace {

constexpr std::int64_t entry_weight = 64;
constexpr std::int64_t least_swept_weight = 1 << 14;

void resume_all(const Recorders& recorders) noexcept {
  for (const auto& recorder : recorders) recorder->resume();
}

std::shared_ptr<Accumulator> new_accumulator() {
  return std::allocate_shared<Accumulator>(pool::Allocator<Accumulator>());
}

}  // namespace

// Newer accumulators do not yet know the outputs that this one's rules use, and a finder of captures would take the
// tangents for something that its function captured.
Recorders Accumulator::pause_from_here() {
  Recorders paused = listening_recorders();
  std::erase_if(paused, [this](const auto& other) {
    return other->serial() < serial() || !(other->runs_ops() || other->follows_one_function());
  });
  for (const auto& recorder : paused) recorder->pause();
  return paused;
}

void Accumulator::record(const Application& application) {
  const auto& [op, attributes, inputs, outputs] = application;
  const auto floating = [](const Tensor& tensor) { return is_floating(tensor.dtype()); };
  pool::Vector<Tensor> tangents;
  std::exception_ptr failure;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto found = entries_.find(id_of(*inputs[i]));
    if (found == entries_.end()) continue;
    if (recipe_of(*inputs[i])) footprint_.add(*inputs[i]);  // the op may have written it out
    tangents.resize(inputs.size());
    tangents[i] = found->second.tangent;
    if (!failure) failure = found->second.failure;
  }
  if (tangents.empty() || std::ranges::none_of(outputs, floating)) return;

  pool::Vector<Tensor> results(outputs.size());
  try {
    const Recorders paused = pause_from_here();
    const Finally resume([&] { resume_all(paused); });
    const Journal::Aside aside(serial());
    if (!failure) push_forward(application, tangents, results);
  } catch (const GradientError&) {
    failure = std::current_exception();
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (floating(outputs[i])) add({outputs[i], std::move(results[i]), failure});
  }
}

std::int64_t Accumulator::weight() const { return footprint_.elements() + entry_weight * std::ssize(entries_); }

void Accumulator::add(Entry entry) {
  footprint_.add(entry.primal);
  const std::uint64_t id = id_of(entry.primal);
  entries_.insert_or_assign(id, std::move(entry));
  if (weight() > next_sweep_) drop_unreachable();
}

// Runs each time that the weight has doubled, which keeps memory in proportion to the values that are still in use.
void Accumulator::drop_unreachable() {
  const Recorders& recorders = *thread_state.recorders;
  const auto is_unreachable = [&](const auto& item) {
    const Tensor& primal = item.second.primal;
    const auto holders =
        std::ranges::count_if(recorders, [&](const auto& other) { return other->runs_ops() && other->tracks(primal); });
    return block_of(primal).references.load(std::memory_order_acquire) <= holders;
  };
  // A value is unreachable only once its views have gone, and counting it as live would delay every later sweep.
  if (std::erase_if(entries_, is_unreachable) > 0) std::erase_if(entries_, is_unreachable);
  footprint_.clear();
  for (const auto& [id, entry] : entries_) footprint_.add(entry.primal);
  next_sweep_ = std::max(2 * weight(), least_swept_weight);
}

void Accumulator::seed(std::span<const Source> primals, std::span<const Tensor> tangents) {
  constexpr std::string_view op = "ForwardAccumulator";
  check_tangents(op, primals, tangents);
  for (std::size_t i = 0; i < primals.size(); ++i) {
    if (!entries_.emplace(id_of(detail::key_of(primals[i])), Entry{detail::key_of(primals[i]), tangents[i]}).second) {
      fail<ValueError>(op, describe_source(primals, i), " is listed twice. Add its tangents up instead.");
    }
  }
  start();
}

Tensor Accumulator::jvp(const Tensor& target, Unconnected unconnected) {
  check_thread("jvp");
  check_floating("jvp", target);
  const auto found = entries_.find(id_of(target));
  if (found == entries_.end()) {
    if (unconnected == Unconnected::error) {
      fail<GradientError>("jvp", "the target ", target, " has no path from a primal. It was made before the ",
                          "accumulator or while that was paused, or the path is cut by stop_gradient, an integer cast ",
                          "or a variable's assign. If that is expected, pass {.unconnected = Unconnected::zero}.");
    }
    return unconnected == Unconnected::zero ? zeros_like(target) : Tensor();
  }
  if (found->second.failure) std::rethrow_exception(found->second.failure);
  const Tensor tangent = found->second.tangent;
  const Recorders paused = pause_from_here();
  const Finally resume([&] { resume_all(paused); });
  return identity(tangent);
}

}  // namespace detail

ForwardAccumulator::ForwardAccumulator(const Source& primal, const Tensor& tangent)
    : accumulator_(detail::new_accumulator()) {
  accumulator_->seed({&primal, 1}, {&tangent, 1});
}

ForwardAccumulator::ForwardAccumulator(std::initializer_list<Source> primals, std::initializer_list<Tensor> tangents)
    : accumulator_(detail::new_accumulator()) {
  accumulator_->seed(primals, tangents);
}

ForwardAccumulator::ForwardAccumulator(const Sources& primals, const std::vector<Tensor>& tangents)
    : accumulator_(detail::new_accumulator()) {
  accumulator_->seed(detail::list_of(primals), tangents);
}

ForwardAccumulator::ForwardAccumulator(std::span<const Tensor> primals, std::span<const Tensor> tangents)
    : accumulator_(detail::new_accumulator()) {
  accumulator_->seed(detail::pool::Vector<Source>(primals.begin(), primals.end()), tangents);
}

ForwardAccumulator::~ForwardAccumulator() { accumulator_->stop(); }

Tensor ForwardAccumulator::jvp(const Tensor& target, const JvpOptions& options) const {
  return accumulator_->jvp(target, options.unconnected);
}

PausedRecording ForwardAccumulator::stop_recording() { return PausedRecording(accumulator_); }

}  // namespace tapegrad

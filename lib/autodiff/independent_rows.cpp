#include "autodiff/independent_rows.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "autodiff/paths.hpp"
#include "autodiff/transposition.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

bool keeps_rows(const OpCall& call, std::int64_t rows) {
  const OpDefinition& op = OpCallAccess::op(call);
  const auto has_rows = [&](const Shape& shape) { return !shape.empty() && shape[0] == rows; };
  for (std::size_t i = 0; i < call.output_count(); ++i) {
    if (!has_rows(call.output_shape(i))) return false;
  }
  for (std::size_t i = 0; i < call.input_count(); ++i) {
    if (!call.wants(i)) continue;
    if (!has_rows(call.input_shape(i))) return false;
    if (op.elementwise && call.input_shape(i).size() != call.output_shape().size()) return false;
  }
  return op.elementwise || (op.keeps_rows && op.keeps_rows(call));
}

// Whether the ops themselves show that the rows are independent.
bool is_proved(Tape& tape, const Tensor& target, std::span<const Source> sources) {
  Slot* const target_slot = tape.recording().find(target);
  std::vector<Slot*> source_slots;
  for (const Source& source : sources) source_slots.push_back(tape.recording().find(key_of(source)));
  const Paths paths(tape.recording(), {&target_slot, 1}, source_slots, {.recorder = &tape});
  return std::ranges::all_of(paths.places(), [&](std::size_t place) {
    return keeps_rows(paths.call_of(paths.node(place)), target.shape()[0]);
  });
}

// A different word for each row, all with the same number of set bits. So for any two rows, some bit is set for the
// first and clear for the second.
std::vector<std::uint64_t> row_codes(std::int64_t rows) {
  for (unsigned bits = 2;; ++bits) {
    std::vector<std::uint64_t> codes;
    for (std::uint64_t code = 0; code >> bits == 0 && std::ssize(codes) < rows; ++code) {
      if (std::popcount(code) == static_cast<int>(bits / 2)) codes.push_back(code);
    }
    if (std::ssize(codes) == rows) return codes;
  }
}

// `flags`, one for each row, in a shape that broadcasts against `x`.
Tensor by_row(const Tensor& flags, const Tensor& x) {
  Shape shape{flags.size()};
  while (rank_of(shape) < x.rank()) shape.push_back(1);
  return reshape(flags, shape).to(x.device());
}

}  // namespace

// Where they do not, backward passes from some of the rows must leave exact zeros in all the others.
void check_independent_rows(std::string_view op, Tape& tape, const Tensor& target, std::span<const Source> sources) {
  const Tensor no_weights;
  tape.check_question({op, {&target, 1}, {&no_weights, 1}, sources, Unconnected::none});
  const std::int64_t rows = target.shape()[0];
  if (rows < 2 || target.size() == 0 || is_proved(tape, target, sources)) return;

  const NoRecording unrecorded;
  const Tensor arbitrary = arbitrary_like({&target.shape(), 0, target.dtype(), target.device()});
  const std::vector<std::uint64_t> codes = row_codes(rows);
  for (std::uint64_t bit = 1; bit <= codes.back(); bit *= 2) {
    std::vector<std::int32_t> flags;
    flags.reserve(codes.size());
    for (const std::uint64_t code : codes) flags.push_back((code & bit) != 0 ? 1 : 0);
    const Tensor seeded = tensor(flags) != 0;
    const Tensor weights = where(by_row(seeded, target), arbitrary, 0);
    std::vector<Tensor> gradients(sources.size());
    tape.answer({op, {&target, 1}, {&weights, 1}, sources, Unconnected::none, nullptr, /*last=*/false}, gradients);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (!gradients[i].defined() || !any(abs(gradients[i]) > 0 && !by_row(seeded, gradients[i])).item<bool>())
        continue;
      fail<GradientError>(op, describe_source(sources, i), " has rows that other rows of the target depend on, ",
                          "so they are not independent examples. An op such as a mean over the batch mixes them, or ",
                          "the source is a weight. Use jacobian.");
    }
  }
}

}  // namespace tapegrad::detail

// Layers that run other layers.
#include <array>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/op_kinds.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"

namespace tapegrad::importer::keras {
namespace {

Tensor merged(std::string_view mode, const Tensor& forward, const Tensor& backward) {
  if (mode == "concat") return concatenate({forward, backward}, -1);
  if (mode == "mul") return forward * backward;
  return mode == "sum" ? forward + backward : (forward + backward) / 2;
}

// The settings in which a direction differs from the layer that is stored for it, as JSON.
std::string changes_for_direction(const LayerBuilder& builder, const Config& stored, bool turns) {
  const Writer& writer = builder.writer();
  const auto json = [](bool flag) { return flag ? "true" : "false"; };
  const Config& settings = stored["config"];
  std::string changes = detail::message("{\"go_backwards\": ", json(settings["go_backwards"].flag(false) != turns));
  // The standalone Keras 2 repeats the last output at a masked step, and the others give zeros.
  if (writer.is_keras3() || (writer.is_tf_keras && !writer.is_before(2, 2))) {
    changes += detail::message(", \"zero_output_for_mask\": ", json(settings["return_sequences"].flag(false)));
  }
  return changes + "}";
}

Layer bidirectional(LayerBuilder& builder) {
  if (builder["num_constants"].integer(0) != 0) unsupported("with constants");
  const bool merges = !builder["merge_mode"].is_null() || !builder.config().has("merge_mode");
  const std::string mode = choice(builder, "merge_mode", {"concat", "sum", "mul", "ave"});
  const Config& first = builder["layer"];
  const bool turns = builder["backward_layer"].is_null();
  const Config& second = turns ? first : builder["backward_layer"];
  const std::array directions{builder.layer(first, "forward_layer", changes_for_direction(builder, first, false)),
                              builder.layer(second, "backward_layer", changes_for_direction(builder, second, turns))};
  const bool returns_sequences = first["config"]["return_sequences"].flag(false);
  const int time_axis = first["config"]["time_major"].flag(false) ? 0 : 1;
  const bool is_keras3 = builder.writer().is_keras3();
  const auto forward = [=](const Call& call) {
    // Keras 2 stores the initial states as further inputs.
    std::vector<Masked> states = call.inputs().flattened();
    if (states.empty()) call.inputs().refuse("a tensor");
    const Masked x = states[0];
    states.erase(states.begin());
    if (states.empty()) states = call["initial_state"].flattened();
    const auto run = [&](std::size_t direction) {
      const auto own = std::span(states).subspan(direction * (states.size() / 2), (states.size() + direction) / 2);
      const Argument initial = own.empty() ? Argument() : Argument::list_of({own.begin(), own.end()});
      return directions[direction](call, x, {{"initial_state", initial}, {"mask", call["mask"]}});
    };
    const Outputs ahead = run(0), back = run(1);
    const Tensor mask = returns_sequences ? call.mask() : Tensor();
    const Tensor behind = returns_sequences ? flip(back.at(0).value, time_axis) : back.at(0).value;
    Outputs outputs = merges ? Outputs(Masked{merged(mode, ahead.at(0).value, behind), mask})
                             : Outputs{{ahead.at(0).value, mask}, {behind, mask}};
    for (const Outputs* results : {&ahead, &back}) outputs.insert(outputs.end(), results->begin() + 1, results->end());
    return outputs;
  };
  return {.forward = forward,
          .masks = sequence_masks(builder.writer()),
          .parameters = is_keras3 ? "sequences initial_state mask training" : "inputs training mask initial_state"};
}

// `x[batch, steps, ...]` as `[batch * steps, ...]`, and back.
Tensor folded(const Tensor& x) {
  detail::check_rank_at_least("TimeDistributed", x, 2);
  return reshape(x, detail::with_length(detail::without_axis(x.shape(), 0), 0, -1));
}

Tensor unfolded(const Tensor& x, std::int64_t steps) {
  detail::check_rank_at_least("TimeDistributed", x, 1);
  return reshape(x, detail::with_axis(detail::with_length(x.shape(), 0, steps), 0, -1));
}

Layer time_distributed(LayerBuilder& builder) {
  const InnerLayer inner = builder.layer(builder["layer"], "layer");
  if (builder["layer"]["config"]["stateful"].flag(false)) unsupported("with a stateful layer");
  // Keras 3 and the first versions of Keras 2 hand on the mask that they were given, whatever the inner layer makes.
  const bool asks_inner = !builder.writer().is_keras3() && !is_standalone_before(builder.writer(), 2, 1);
  const bool shows_mask = !is_standalone_before(builder.writer(), 2, 1);
  const auto forward = [=](const Call& call) {
    const std::vector<Masked> inputs = call.inputs().flattened();
    if (inputs.empty()) call.inputs().refuse("a tensor");
    Tensor mask = call.mask();
    std::vector<Argument> parts;
    for (const Masked& x : inputs) {
      const Tensor& own = parts.empty() ? mask : x.mask;
      parts.emplace_back(Masked{folded(x.value), own.defined() && shows_mask ? folded(own) : Tensor()});
    }
    const std::int64_t steps = inputs[0].value.shape()[1];
    Outputs outputs = inner(call, parts.size() == 1 ? parts[0] : Argument::list_of(parts));
    while (asks_inner && mask.defined() && mask.rank() > 2) mask = any(mask, -1);
    for (Masked& y : outputs)
      y = {unfolded(y.value, steps), asks_inner && y.mask.defined() ? unfolded(y.mask, steps) : mask};
    return outputs;
  };
  return {.forward = forward, .masks = sequence_masks(builder.writer()), .parameters = "inputs training mask"};
}

// Training keeps the inner kernel normalized, so nothing is left to do to it.
Layer spectral_normalization(LayerBuilder& builder) {
  builder.ignore("power_iterations");
  const InnerLayer inner = builder.layer(builder["layer"], "layer");
  // An archive stores the inner layer's kernel a second time.
  if (builder.writer().is_archive) builder.weight("kernel", std::nullopt, false);
  builder.weight("vector_u", {1, -1}, false);
  return {.forward = [=](const Call& call) { return inner(call, call.inputs()); },
          .masks = Masks::computes,
          .parameters = "inputs training",
          .in_training = InTraining::unsupported};
}

Layer pipeline(LayerBuilder& builder) {
  const auto forward = [stages =
                            builder.layers(builder["layers"], "layers _pipeline_layers")](const Call& call) -> Outputs {
    Masked x{call.input(), call.mask()};
    for (const InnerLayer& stage : stages) {
      const Outputs outputs = stage(call, x);
      if (outputs.size() != 1) unsupported("with a stage that has several outputs");
      x = outputs[0];
    }
    return x;
  };
  return {.forward = forward, .masks = Masks::computes, .parameters = "inputs training mask", .autocasts = false};
}

}  // namespace

LayerHandlers wrapper_layers() {
  return {
      {"Bidirectional", bidirectional},
      {"TimeDistributed", time_distributed},
      {"SpectralNormalization", spectral_normalization},
      {"Pipeline", pipeline},
  };
}

}  // namespace tapegrad::importer::keras

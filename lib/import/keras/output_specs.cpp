#include "import/keras/output_specs.hpp"

#include <algorithm>

#include <tapegrad/dispatch/recording.hpp>
#include <tapegrad/ops/factories.hpp>

#include "dispatch/observer.hpp"

namespace tapegrad::importer::keras {
namespace {

class Probe final : public CallContext, detail::Observer {
 public:
  Probe(const BuiltLayer& model, std::span<const std::optional<Variable>> weights, DType model_dtype)
      : CallContext(model_dtype, false), model_(model) {
    for (const std::optional<Variable>& weight : weights) values_.push_back(weight ? weight->value() : Tensor());
  }

  const Tensor& value_of(Weight weight) const override { return values_.at(weight.index); }
  void assign(Weight /*state*/, const Tensor& /*value*/) const override {}

  /// Empty if it fails. A free first axis has the length `rows`, and any other `length`.
  Outputs run(const std::vector<Terminal>& inputs, std::int64_t rows, std::int64_t length) try {
    std::vector<Argument> tensors;
    for (const Terminal& input : inputs) {
      std::vector<std::int64_t> lengths = input.spec.shape.value();
      if (!lengths.empty() && lengths[0] < 0) lengths[0] = rows;
      std::ranges::replace(lengths, -1, length);
      spend(Shape(lengths));
      tensors.emplace_back(zeros(Shape(lengths), input.spec.dtype.value()));
    }
    return run_layer(model_, *this, {Argument::list_of(std::move(tensors))}, false);
  } catch (const Error&) {
    return {};
  } catch (const std::bad_alloc&) {
    return {};
  }

 private:
  // Even without rows, a long axis may be looped over.
  void spend(const Shape& shape) {
    constexpr std::int64_t longest_axis = 1 << 20;
    double elements = 1;
    for (const std::int64_t length : shape) elements *= static_cast<double>(length);
    elements_left_ -= elements;
    if (elements_left_ < 0 || std::ranges::any_of(shape, [](std::int64_t length) { return length > longest_axis; })) {
      throw Error("it takes too long.");
    }
  }

  void begin(const detail::Invocation& /*invocation*/) override {
    if (--ops_left_ < 0) throw Error("it takes too long.");
  }
  void end(const detail::Invocation& /*invocation*/, std::span<const Tensor> /*results*/) noexcept override {}
  void inspect(const detail::Invocation& /*invocation*/, std::span<const Tensor> results) override {
    for (const Tensor& result : results) spend(result.shape());
  }

  const BuiltLayer& model_;
  std::vector<Tensor> values_;
  std::int64_t ops_left_ = 200'000;
  double elements_left_ = 1 << 28;
};

}  // namespace

void find_output_specs(const BuiltLayer& model, std::span<const std::optional<Variable>> weights, DType floating,
                       Signature& signature) {
  const Traits traits = model.traits.in_call(false);
  // A draw would move the random stream on.
  if (!traits.obstacle.empty() || traits.runs_handler || traits.draws) return;
  bool has_free_length = false;
  for (const Terminal& input : signature.inputs) {
    if (!input.spec.shape || !input.spec.dtype) return;
    const std::vector<std::int64_t>& lengths = *input.spec.shape;
    has_free_length = has_free_length || (!lengths.empty() && std::count(lengths.begin() + 1, lengths.end(), -1) > 0);
  }
  const NoRecording unrecorded;
  Probe probe(model, weights, floating);

  // A length is fixed if two runs agree on it. Free lengths are multiples of 128, which pooling leaves apart.
  const bool tries_no_rows = traits.treats_rows_alike;
  Outputs first = tries_no_rows ? probe.run(signature.inputs, 0, 256) : Outputs();
  const bool has_rows = first.empty();
  if (has_rows) first = probe.run(signature.inputs, 2, 256);
  if (first.size() != signature.outputs.size()) return;
  const Outputs second = has_rows || has_free_length ? probe.run(signature.inputs, has_rows ? 3 : 0, 384) : first;

  for (std::size_t i = 0; i < first.size(); ++i) {
    TensorSpec& spec = signature.outputs[i].spec;
    spec.dtype = first[i].value.dtype();
    if (second.size() != first.size() || second[i].value.rank() != first[i].value.rank()) continue;
    spec.shape.emplace();
    for (int axis = 0; axis < first[i].value.rank(); ++axis) {
      const std::int64_t length = first[i].value.shape()[axis];
      spec.shape->push_back(length == second[i].value.shape()[axis] && length > 0 ? length : -1);
    }
  }
}

}  // namespace tapegrad::importer::keras

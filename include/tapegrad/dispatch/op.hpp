// How an op is described to the engine and run. ops/op_kinds.hpp has the base classes that write the description.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include <tapegrad/core/tensor.hpp>
#include <tapegrad/dispatch/recording.hpp>

namespace tapegrad {

/// Which values of a call its derivative needs. Combine them with `|`. Inputs that are not floating are always kept.
enum class Keeps : std::uint8_t { nothing = 0, first = 1, second = 2, third = 4, inputs = 15, output = 16, all = 31 };

/// What either keeps.
constexpr Keeps operator|(Keeps a, Keeps b) { return Keeps(static_cast<unsigned>(a) | static_cast<unsigned>(b)); }

class BatchedCall;
class OpCall;

namespace detail {

struct Computation;
struct OpCallAccess;
struct OpSettings;
class Recorder;
struct Reach;

using Inputs = std::span<const Tensor* const>;

constexpr bool keeps_input(Keeps keeps, std::size_t input) {
  return (static_cast<unsigned>(keeps) >> (input < 3 ? input : 3) & 1U) != 0;
}
constexpr bool keeps_output(Keeps keeps) {
  return (static_cast<unsigned>(keeps) & static_cast<unsigned>(Keeps::output)) != 0;
}

enum class Linearity : std::uint8_t {
  none,
  rearranges,  // linear, and only picks, moves or repeats elements
  sums,        // linear, and adds elements up, so that they may cancel
  bilinear,
};

/// The worst point among the elements of one call.
enum class Singularity : std::uint8_t {
  none,
  kink,   // the slope jumps, as that of abs does at 0
  root,   // a square root of 0, which may be the tip of a cone
  other,  // the slope is infinite, or a higher derivative is
};

/// An op with its type erased. An object of the op's own type carries its attributes, such as an axis.
struct OpDefinition {
  /// Fills `results`, which start undefined, from `given`, whose tensors it may move from.
  using Rule = void (*)(const OpCall& call, std::span<Tensor> given, std::span<Tensor> results);
  /// The axis of the outputs whose entry i needs just entry i along `axis` of an input, and treats it like every other.
  /// lib/ops/axis_rules.hpp has the usual rules, and the answers for when there is no such axis.
  using AxisRule = int (*)(const OpCall& call, std::size_t input, int axis);
  /// Computes the outputs for all the examples of a batch, or none if it leaves this call to a loop.
  using BatchRule = void (*)(const BatchedCall& call);
  /// Does the op for inputs of which some are complex, by ops on their parts.
  using ComplexRule = std::span<Tensor> (*)(const OpDefinition& op, const void* attributes, Inputs inputs,
                                            const Computation& computation);

  std::string_view name;
  bool differentiable = true;     // if not, results are constants and nothing is recorded
  bool elementwise = false;       // its rules never ask about the shape of an untracked input
  bool broadcasts = false;        // a gradient may have a shape that its input was broadcast to
  bool own_rules = false;         // its rules are the library's: linear, made of ops, and safe on any numbers
  bool wraps_function = false;    // its rules differentiate a whole function, and work out the reach themselves
  bool judges_zeros = false;      // its rules decide for themselves what a vanished derivative gives
  bool reverse_decides = false;   // forward mode may disagree with its reverse rule
  bool has_closure = false;       // its rules may use values that are neither its inputs nor its outputs
  bool plain_attributes = false;  // equal attributes have equal bytes
  bool takes_complex = false;     // it computes on complex inputs as they are, and has rules for them
  Linearity linearity = Linearity::none;
  std::array<Keeps, 3> keeps = {};  // for the first input's derivative, the second's, and any later one's
  Rule backward = nullptr;          // from the outputs' cotangents to the inputs'
  Rule forward = nullptr;           // from the inputs' tangents to the outputs'
  Singularity (*singularity)(const OpCall& call) = nullptr;  // null if it never has one
  AxisRule output_axis = nullptr;                            // null if it is elementwise, or may mix along any axis
  BatchRule batch = nullptr;                                 // null if it is elementwise, or vmap loops over it
  ComplexRule on_complex = nullptr;  // null if it takes complex inputs as they are, or refuses them
  /// Runs the op again from its definition alone. Only the library's own ops have this, and not all of them.
  void (*run)(const void* attributes, std::span<const Tensor> inputs, std::span<Tensor> outputs) = nullptr;
  /// Tells an export what its attributes say, where the shapes of a call do not. Only the library's own ops have this.
  void (*settings)(const void* attributes, OpSettings& settings) = nullptr;
  /// Null if its attributes are plain, or cannot be compared.
  bool (*same_attributes)(const void* a, const void* b) = nullptr;
  std::size_t attribute_size = 0;
  void (*copy_attributes)(const void* from, void* to) = nullptr;
  void (*destroy_attributes)(void* attributes) = nullptr;

  constexpr Keeps keeps_for(std::size_t input) const { return keeps[input < 2 ? input : 2]; }
};

/// What a rule may know of the pass that runs it.
struct RuleContext {
  Recorder* recorder = nullptr;  // whose derivative it computes
  bool at_cone = false;          // what arrives is the infinite slope of a root of 0, which a factor of zero absorbs
  bool transposes = false;       // it differentiates a rule, whose constants may be values that vary
  Reach* reach = nullptr;        // for an op that wraps a function, if the pass tells zeros apart
};

/// What a recorder remembers of a value, whether or not it keeps the elements.
struct ValueInfo {
  const Shape* shape;
  std::uint32_t wanted_in;  // the last pass that asked for its derivative
  DType dtype;
  Device device;
  std::uint16_t terms = 0;  // in the sum that is its derivative so far
};

/// An input or an output of a recorded call.
struct Port {
  Tensor kept;
  ValueInfo* info;
};

}  // namespace detail

/// One call of an op, as its derivative rules see it.
class TAPEGRAD_API OpCall {
 public:
  /// The name of the op.
  std::string_view name() const { return op_->name; }
  /// How many inputs and outputs the call had.
  std::size_t input_count() const { return inputs_.size(); }
  std::size_t output_count() const { return outputs_.size(); }

  /// Whether a derivative by this input is asked for. A rule may skip the others.
  bool wants(std::size_t input) const {
    return input < inputs_.size() && inputs_[input].info && inputs_[input].info->wanted_in == pass_;
  }

  /// An input or an output. Asking for one that the op does not declare in its `Keeps` is an error.
  const Tensor& input(std::size_t index = 0) const { return kept(inputs_, index, "input"); }
  const Tensor& output(std::size_t index = 0) const { return kept(outputs_, index, "output"); }

  /// Shapes and dtypes are known whatever is kept.
  const Shape& input_shape(std::size_t index = 0) const { return *info(inputs_, index, "input").shape; }
  const Shape& output_shape(std::size_t index = 0) const { return *info(outputs_, index, "output").shape; }
  DType input_dtype(std::size_t index = 0) const { return info(inputs_, index, "input").dtype; }
  DType output_dtype(std::size_t index = 0) const { return info(outputs_, index, "output").dtype; }

 private:
  friend struct detail::OpCallAccess;

  OpCall(const detail::OpDefinition& op, const void* attributes, std::span<const detail::Port> inputs,
         std::span<const detail::Port> outputs, std::uint32_t pass, const detail::RuleContext& context)
      : op_(&op), attributes_(attributes), inputs_(inputs), outputs_(outputs), context_(&context), pass_(pass) {}

  const Tensor& kept(std::span<const detail::Port> ports, std::size_t index, const char* side) const {
    if (index >= ports.size() || !ports[index].kept.defined()) refuse(side, index, ports.size());
    return ports[index].kept;
  }
  const detail::ValueInfo& info(std::span<const detail::Port> ports, std::size_t index, const char* side) const {
    if (index >= ports.size() || !ports[index].info) refuse(side, index, ports.size());
    return *ports[index].info;
  }
  [[noreturn]] void refuse(const char* side, std::size_t index, std::size_t count) const;

  const detail::OpDefinition* op_;
  const void* attributes_;
  std::span<const detail::Port> inputs_;
  std::span<const detail::Port> outputs_;
  const detail::RuleContext* context_;
  std::uint32_t pass_;
};

namespace detail {

struct OpCallAccess {
  static OpCall make(const OpDefinition& op, const void* attributes, std::span<const Port> inputs,
                     std::span<const Port> outputs, std::uint32_t pass, const RuleContext& context) {
    return {op, attributes, inputs, outputs, pass, context};
  }
  static OpCall with_context(OpCall call, const RuleContext& context) {
    call.context_ = &context;
    return call;
  }
  static OpCall with_inputs(OpCall call, std::span<const Port> inputs) {
    call.inputs_ = inputs;
    return call;
  }
  /// `ports` has one for each input, and then one for each output.
  static OpCall with_ports(OpCall call, std::span<const Port> ports) {
    call.inputs_ = ports.first(call.input_count());
    call.outputs_ = ports.last(call.output_count());
    return call;
  }
  static const RuleContext& context(const OpCall& call) { return *call.context_; }
  static const OpDefinition& op(const OpCall& call) { return *call.op_; }
  static const void* attributes(const OpCall& call) { return call.attributes_; }
  static std::span<const Port> inputs(const OpCall& call) { return call.inputs_; }
  static std::span<const Port> outputs(const OpCall& call) { return call.outputs_; }
};

[[noreturn]] TAPEGRAD_API void refuse_missing_derivative(const OpCall& call, std::size_t input);

/// The one definition of `Op`.
template <class Op>
inline constexpr OpDefinition definition_of = Op::define();

/// The code that computes an op, and the tensor or list in which it leaves the outputs.
struct Computation {
  std::span<Tensor> (*run)(const void* attributes, Inputs inputs, void* result);
  /// Makes room for `count` outputs, if their number is not fixed.
  std::span<Tensor> (*resize)(void* result, std::size_t count);
  void* result;
};

template <class Result>
std::span<Tensor> outputs_in(Result& result) {
  if constexpr (std::same_as<Result, Tensor>) {
    return {&result, 1};
  } else {
    return result;
  }
}

template <class Result>
std::span<Tensor> resize_outputs(void* erased, [[maybe_unused]] std::size_t count) {
  Result& result = *static_cast<Result*>(erased);
  if constexpr (requires { result.resize(count); }) result.resize(count);
  return outputs_in(result);
}

/// Checks the inputs, runs `computation` unrecorded, gives each output a fresh identity, and records the call.
TAPEGRAD_API std::span<Tensor> invoke(const OpDefinition& op, const void* attributes, Inputs inputs,
                                      const Computation& computation);
/// The same, for a computation that needs its inputs to lie side by side.
TAPEGRAD_API std::span<Tensor> invoke(const OpDefinition& op, const void* attributes, std::span<const Tensor> inputs,
                                      const Computation& computation);

/// `Compute` is a function of the op and its inputs, with no state.
template <class Op, class InputList, class Compute>
auto invoke(const Op& op, InputList inputs, Compute /*compute*/) {
  using Result = std::invoke_result_t<Compute, const Op&, Inputs>;
  const auto run = [](const void* attributes, Inputs given, void* erased) {
    Result& result = *static_cast<Result*>(erased);
    result = Compute()(*static_cast<const Op*>(attributes), given);
    return outputs_in(result);
  };
  Result result{};
  invoke(definition_of<Op>, &op, inputs, Computation{run, resize_outputs<Result>, &result});
  return result;
}

template <class>
using AsTensor = Tensor;
template <std::size_t>
using InputAt = Tensor;

template <class Op, std::size_t... I>
auto run_fixed(const Op& op, std::index_sequence<I...> /*places*/, const InputAt<I>&... inputs) {
  const std::array<const Tensor*, sizeof...(I)> pointers{&inputs...};
  return invoke(op, Inputs(pointers),
                [](const Op& self, [[maybe_unused]] Inputs given) { return self.compute(*given[I]...); });
}

}  // namespace detail

/// Runs `op.compute(inputs...)` as one step that tapes record. It returns a tensor, or an array or vector of them.
template <class Op, std::convertible_to<Tensor>... Tensors>
auto run_op(const Op& op, const Tensors&... inputs) -> decltype(op.compute(detail::AsTensor<Tensors>()...)) {
  return detail::run_fixed(op, std::index_sequence_for<Tensors...>(), inputs...);
}

/// Runs an op whose `compute` takes any number of inputs, as a span.
template <class Op>
auto run_op(const Op& op, std::span<const Tensor> inputs) -> decltype(op.compute(inputs)) {
  return detail::invoke(op, inputs, [](const Op& self, detail::Inputs given) {
    return self.compute(std::span<const Tensor>(given.empty() ? nullptr : given[0], given.size()));
  });
}

}  // namespace tapegrad

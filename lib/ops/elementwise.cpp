#include "ops/elementwise.hpp"

#include <algorithm>
#include <array>

#include "dispatch/dispatch.hpp"
#include "launch/copy.hpp"
#include "launch/small_map.hpp"

namespace tapegrad::detail {

struct OperandAccess {
  /// The tensor if the caller has no more use for it, or else null.
  static Tensor* expiring(const Operand& operand) { return operand.expiring_; }
};

namespace {

template <std::size_t Arity>
using InputArray = std::array<const Tensor*, Arity>;

template <std::size_t Arity>
[[gnu::noinline]] Tensor run_planned(const OpDefinition& op, const kernel::Function& function, InputArray<Arity> inputs,
                                     std::array<Tensor*, Arity> expiring) {
  std::array<Tensor, Arity> taken;
  return dispatch(op, nullptr, inputs, [&] {
    unsigned reusable = 0;
    for (std::size_t i = 0; i < Arity; ++i) reusable |= (expiring[i] ? 1U : 0U) << i;
    if (reusable != 0) reusable &= ~inputs_needed_later(op, inputs);
    Tensor output = kernel::map(op.name, function, inputs, reusable);
    // What may have been overwritten leaves the caller's hands before anything else can throw.
    for (std::size_t i = 0; i < Arity; ++i) {
      if ((reusable >> i & 1U) == 0 || inputs[i] != expiring[i]) continue;
      taken[i] = std::move(*expiring[i]);
      std::ranges::replace(inputs, static_cast<const Tensor*>(expiring[i]), &taken[i]);
    }
    return output;
  });
}

// A tensor, and the same again if the caller has no more use for it.
struct Argument {
  const Tensor* tensor;
  Tensor* expiring;
};

[[gnu::always_inline]] inline Tensor run(const OpDefinition& op, const kernel::Function& function,
                                         std::same_as<Argument> auto... arguments) {
  constexpr std::size_t arity = sizeof...(arguments);
  kernel::SmallMap<arity> small;
  // Leaving observed ops to the general route keeps the inlined code short.
  if (!small.accepts(function, {arguments.tensor...}) || is_observed()) [[unlikely]] {
    return run_planned<arity>(op, function, {arguments.tensor...}, {arguments.expiring...});
  }
  const InputArray<arity> inputs{arguments.tensor...};
  if (!may_skip_dispatch(inputs)) {
    return dispatch(op, nullptr, inputs, [&]() __attribute__((always_inline)) { return small.run(); });
  }
  // With no recorder to ask for its old identity, a whole expiring operand can become the result.
  Tensor* reused = nullptr;
  std::size_t index = 0;
  ((reused = arguments.expiring && small.fits(index, *arguments.expiring) ? arguments.expiring : reused, ++index), ...);
  if (!reused) return small.run();
  Block& block = block_of(*reused);
  renew(block);
  small.run_into(block);
  return std::move(*reused);
}

Argument argument_of(const Operand& operand, const Tensor& partner, std::string_view op) {
  return {&operand.beside(partner, op), OperandAccess::expiring(operand)};
}

// The tensor whose dtype the numbers among `operands` take. Floating numbers by themselves are float32, as factories
// make them, and other numbers take the widest of their own types.
const Tensor& partner_of(std::string_view op, std::initializer_list<const Operand*> operands, Device device,
                         Tensor& stand_in) {
  DType dtype = boolean;
  for (const Operand* operand : operands) {
    if (!operand->is_number()) return operand->tensor();
    const DType own = is_floating(operand->number().dtype()) ? float32 : operand->number().dtype();
    if (own == float32 || dtype == boolean || (dtype != float32 && item_size(own) > item_size(dtype))) dtype = own;
  }
  stand_in = kernel::repeated(op, {}, false, dtype, device);
  return stand_in;
}

[[gnu::noinline]] Tensor run_with_number(const OpDefinition& op, const kernel::Function& function, const Operand& a,
                                         const Operand& b) {
  Tensor stand_in;
  const Tensor& partner = partner_of(op.name, {&a, &b}, default_device(), stand_in);
  return run(op, function, argument_of(a, partner, op.name), argument_of(b, partner, op.name));
}

}  // namespace

Tensor run_elementwise(const OpDefinition& op, const kernel::Function& function, Tensor&& x) {
  return run(op, function, Argument{&x, &x});
}

Tensor run_elementwise(const OpDefinition& op, const kernel::Function& function, const Operand& a, const Operand& b) {
  if (a.is_number() || b.is_number()) return run_with_number(op, function, a, b);
  return run(op, function, Argument{&a.tensor(), OperandAccess::expiring(a)},
             Argument{&b.tensor(), OperandAccess::expiring(b)});
}

Tensor run_elementwise(const OpDefinition& op, const kernel::Function& function, const Operand& a, const Operand& b,
                       const Operand& c) {
  if (!a.is_number()) check_defined(op.name, a.tensor());
  const Device device = a.is_number() ? default_device() : a.tensor().device();
  Tensor stand_in;
  const Tensor& partner = function.form == kernel::Form::selection
                              ? partner_of(op.name, {&b, &c}, device, stand_in)
                              : partner_of(op.name, {&a, &b, &c}, device, stand_in);
  return run(op, function, argument_of(a, partner, op.name), argument_of(b, partner, op.name),
             argument_of(c, partner, op.name));
}

std::pair<Tensor, Tensor> as_tensors(std::string_view op, const Operand& a, const Operand& b) {
  Tensor stand_in;
  const Tensor& partner = partner_of(op, {&a, &b}, default_device(), stand_in);
  std::pair<Tensor, Tensor> tensors{a.beside(partner, op), b.beside(partner, op)};
  check_same_dtype(op, tensors.first, tensors.second);
  return tensors;
}

}  // namespace tapegrad::detail

// Running an ONNX case, and comparing its outputs with those that it states.
#pragma once

#include <cmath>
#include <map>
#include <sstream>
#include <stdexcept>

#include <tapegrad/tapegrad.hpp>

#include "import/math/short_floats.hpp"
#include "import/onnx/tensor_proto.hpp"
#include "import/onnx_case.hpp"
#include "import/written_model.hpp"

namespace tapegrad::testing {

struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void mismatch(const auto&... parts) {
  std::ostringstream message;
  message.precision(10);
  (message << ... << parts);
  throw Mismatch(message.str());
}

inline Tensor decoded(std::string_view proto) { return importer::onnx::parse_tensor(proto).tensor; }

/// A case's model with its inputs and outputs in the file's order.
inline Model model_of(const OnnxCase& example, const OnnxOutline& outline, const LoadModelOptions& options = {}) {
  return example.load(options).select({outline.inputs, outline.outputs});
}

/// One that no tensor can hold is left undefined, for the model to refuse.
inline std::vector<Tensor> inputs_of(const OnnxCase& example, const Model& model) {
  std::vector<Tensor> inputs;
  inputs.reserve(example.inputs.size());
  for (const std::string& proto : example.inputs) {
    const TensorSpec& spec = model.inputs().at(inputs.size());
    const Tensor x = spec.dtype ? decoded(proto) : Tensor();
    // Some of ONNX's cases give one element where only the type matters, though their models ask for more.
    const bool is_token = x.defined() && x.size() == 1 && spec.shape && std::ranges::count(*spec.shape, -1) == 0;
    inputs.push_back(is_token ? broadcast_to(reshape(x, Shape()), *spec.shape) : x);
  }
  return inputs;
}

/// A floating element may be off by `absolute`, plus `relative` times its size, plus `of_largest` times the largest.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  double of_largest = 0;
  /// The least `relative` for an output that the file has in bfloat16.
  double of_bfloat16 = 0;
};

/// Throws at the first difference in dtype, shape or value. NaN is equal to NaN.
inline void compare(const std::string& label, const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    mismatch(label, " is ", actual.dtype(), actual.shape(), ", not ", expected.dtype(), expected.shape());
  }
  const auto check_each = [&]<class Number>(const std::vector<Number>& wanted, const auto& agree) {
    const std::vector<Number> values = actual.to_vector<Number>();
    const auto [value, other] = std::ranges::mismatch(values, wanted, agree);
    if (value != values.end()) mismatch(label, ": element ", value - values.begin(), " is ", *value, ", not ", *other);
  };
  if (!is_floating(expected.dtype())) return check_each(expected.to_vector<std::int64_t>(), std::equal_to{});
  const std::vector<double> elements = expected.to_vector<double>();
  double largest = 0;
  for (const double element : elements) {
    if (std::isfinite(element)) largest = std::max(largest, std::abs(element));
  }
  check_each(elements, [&](double value, double wanted) {
    if (!std::isfinite(wanted)) return value == wanted || (std::isnan(value) && std::isnan(wanted));
    return std::abs(value - wanted) <=
           tolerance.absolute + tolerance.relative * std::abs(wanted) + tolerance.of_largest * largest;
  });
}

/// Throws unless the case's model gives its outputs, once those of 16-bit floating types are converted to them.
inline void check_outputs(const OnnxCase& example, const OnnxOutline& outline, Tolerance tolerance) {
  const Model model = model_of(example, outline);
  const std::vector<Tensor> outputs = model.call(inputs_of(example, model));
  if (outputs.size() != example.outputs.size()) mismatch(outputs.size(), " outputs, not ", example.outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const auto [expected, type, number] = importer::onnx::parse_tensor(example.outputs[index]);
    const Tensor actual = importer::is_half(type) ? importer::rounded_to(type, outputs[index]) : outputs[index];
    Tolerance allowed = tolerance;
    if (type == importer::ElementType::bfloat16) allowed.relative = std::max(allowed.relative, allowed.of_bfloat16);
    compare("output " + std::to_string(index), actual, expected, allowed);
  }
}

/// Throws unless the model still tells the dtypes of its outputs once it no longer declares them.
inline void check_inferred_dtypes(const OnnxCase& example) {
  const auto copied = [](const importer::Message& message, std::initializer_list<std::uint32_t> numbers) {
    std::string fields;
    for (const std::uint32_t number : numbers) {
      for (const std::string_view bytes : message.all_bytes(number)) fields += field(number, std::string(bytes));
    }
    return fields;
  };
  const importer::Message proto(example.model);
  std::string graph = copied(proto.message(7), {1, 5, 11, 15});
  for (const std::string_view output : proto.message(7).all_bytes(12))
    graph += field(12, copied(importer::Message(output), {1}));
  const Model model = OnnxCase{example.name, field(7, graph) + copied(proto, {8, 25})}.load();
  for (std::size_t index = 0; index < example.outputs.size(); ++index) {
    const DType expected = decoded(example.outputs[index]).dtype();
    if (model.outputs().at(index).dtype != expected) mismatch("output ", index, " is not inferred to be ", expected);
  }
}

}  // namespace tapegrad::testing

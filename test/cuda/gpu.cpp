#include "cuda/gpu.hpp"

#include <cstring>
#include <iomanip>
#include <random>
#include <sstream>

#include "core/block.hpp"
#include "core/fail.hpp"
#include "launch/copy.hpp"

namespace tapegrad::testing {
namespace {

using detail::message;
using Tensors = std::vector<Tensor>;

constexpr std::string_view op = "test";

Tensor on_cpu(const Tensor& x) { return kernel::on_device(op, x, Device::cpu()); }

template <class T>
std::string first_difference(const std::vector<T>& actual, const std::vector<T>& expected, const auto& agree) {
  const auto [value, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin(), agree);
  if (value == actual.end()) return {};
  std::ostringstream text;
  text << std::setprecision(17) << "element " << value - actual.begin() << " of " << actual.size() << " is " << *value
       << ", not " << *wanted;
  return text.str();
}

// The value, and then if asked the gradient by each input, which is undefined for one that is not floating.
Tensors results_on(Device device, const TensorFunction& function, const Tensors& inputs, bool with_gradients) {
  const DeviceScope scope(device);
  Tensors sources;
  for (const Tensor& x : inputs) {
    if (is_floating(x.dtype())) sources.push_back(x);
  }
  if (!with_gradients || sources.empty()) return {function(inputs)};

  GradientTape tape;
  tape.watch(sources);
  const Tensor y = function(inputs);
  if (!is_floating(y.dtype())) return {y};
  const Tensor cotangent = kernel::on_device(op, noise(y.shape(), y.dtype(), 0xC07A), y.device());
  const Tensors gradients =
      tape.gradient(y, sources, {.output_gradients = cotangent, .unconnected = Unconnected::zero});
  Tensors results{y};
  auto next = gradients.begin();
  for (const Tensor& x : inputs) results.push_back(is_floating(x.dtype()) ? *next++ : Tensor());
  return results;
}

void check_results(const TensorFunction& function, const Tensors& inputs, double tolerance, bool with_gradients) {
  std::string described;
  for (const Tensor& x : inputs) described += message(" ", x);
  INFO("with inputs" << described);
  const Tensors expected = results_on(Device::cpu(), function, inputs, with_gradients);
  const Tensors moved = on_gpu(inputs);
  const Tensors actual = results_on(Device::cuda(), function, moved, with_gradients);
  const Tensors again = results_on(Device::cuda(), function, moved, with_gradients);
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!expected[i].defined()) continue;
    INFO((i == 0 ? "the value" : message("the gradient by input ", i - 1)));
    CHECK(difference_from_cpu(actual[i], expected[i], tolerance) == "");
    const bool repeatable = have_same_bits(actual[i], again[i]);
    CHECK(repeatable);
  }
}

}  // namespace

Tensor noise(const Shape& shape, DType dtype, std::uint64_t seed, double low, double high) {
  const DeviceScope scope(Device::cpu());
  std::mt19937_64 bits(seed);
  std::vector<double> values(static_cast<std::size_t>(detail::checked_size(op, shape)));
  for (double& value : values) {
    value = low + (high - low) * std::ldexp(static_cast<double>(bits() >> 11U), -53);
    if (!is_floating(dtype)) value = std::floor(value);
  }
  return tensor(values, shape, dtype);
}

Tensor on_gpu(const Tensor& x) {
  const detail::Block& block = detail::block_of(x);
  if (block.storage != detail::Storage::view || x.size() == 0) return kernel::on_device(op, x, Device::cuda());

  // What moves is the stretch of memory that the view reaches, from a multiple of 64 elements into its base.
  const detail::Strides strides = detail::strides_of(x);
  std::int64_t first = 0, last = 0;
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
    const std::int64_t step = strides[axis];
    (step < 0 ? first : last) += step * (x.shape().begin()[axis] - 1);
  }
  const std::int64_t bytes_into_base = detail::data_of(x) - static_cast<std::byte*>(block.base->data);
  first -= std::max<std::int64_t>(bytes_into_base / static_cast<std::int64_t>(item_size(x.dtype())) + first, 0) % 64;
  const Tensor stretch = detail::make_view(x, {last - first + 1}, {1}, first);
  return detail::make_view(kernel::on_device(op, stretch, Device::cuda()), x.shape(), strides, -first);
}

Tensors on_gpu(const Tensors& list) {
  Tensors moved;
  moved.reserve(list.size());
  for (const Tensor& x : list) moved.push_back(on_gpu(x));
  return moved;
}

std::string difference_from_cpu(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.device() != Device::cuda()) return "it is on " + to_string(actual.device());
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return message("it is ", actual, ", not ", expected);
  }
  const Tensor host = on_cpu(actual);
  if (!is_floating(expected.dtype())) {
    return first_difference(host.to_vector<std::int64_t>(), expected.to_vector<std::int64_t>(), std::equal_to());
  }
  const std::vector<double> values = expected.to_vector<double>();
  double scale = 1;
  for (const double value : values) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
  }
  return first_difference(host.to_vector<double>(), values, [allowed = tolerance * scale](double value, double wanted) {
    return value == wanted || (std::isnan(value) && std::isnan(wanted)) || std::abs(value - wanted) <= allowed;
  });
}

bool have_same_bits(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  const std::size_t bytes = static_cast<std::size_t>(a.size()) * item_size(a.dtype());
  return bytes == 0 || std::memcmp(detail::data_of(on_cpu(a)), detail::data_of(on_cpu(b)), bytes) == 0;
}

void check_like_cpu(const TensorFunction& function, const Tensors& inputs, double tolerance) {
  check_results(function, inputs, tolerance, true);
}

void check_values_like_cpu(const TensorFunction& function, const Tensors& inputs, double tolerance) {
  check_results(function, inputs, tolerance, false);
}

}  // namespace tapegrad::testing

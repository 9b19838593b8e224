// Prints "name microseconds checksum" for single ops: tapegrad's, or libtorch's when compiled with -DLIBTORCH.
// Usage: ops THREADS [PATTERN...]
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

#include "short_timing.hpp"

#ifdef LIBTORCH
#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#else
#include <tapegrad/tapegrad.hpp>
#endif

namespace {

using Lengths = std::vector<std::int64_t>;

#ifdef LIBTORCH
#define EITHER(ours, theirs) (theirs)
using at::Tensor;

// Images and kernels get libtorch's order of axes, with the channels last in memory, which is its faster format.
Tensor as_image(const Tensor& x) { return x.permute({0, 3, 1, 2}); }
Tensor as_kernel(const Tensor& x) { return x.permute({3, 2, 0, 1}).contiguous(at::MemoryFormat::ChannelsLast); }
std::vector<double> elements(const Tensor& x) {
  const Tensor flat = (x.dim() == 4 ? x.permute({0, 2, 3, 1}) : x).to(at::kDouble).contiguous();
  return {flat.data_ptr<double>(), flat.data_ptr<double>() + flat.numel()};
}
#else
#define EITHER(ours, theirs) (ours)
namespace tg = tapegrad;
using tg::Tensor;

Tensor as_image(const Tensor& x) { return x; }
Tensor as_kernel(const Tensor& x) { return x; }
std::vector<double> elements(const Tensor& x) { return x.to_vector<double>(); }
#endif

struct Size {
  std::string name;
  std::int64_t rows, columns;
  std::int64_t batch, side, channels;
};

const Size sizes[] = {{"small", 16, 32, 1, 8, 8}, {"medium", 200, 300, 8, 28, 16}, {"large", 1024, 1024, 8, 56, 32}};

enum class Layout { contiguous, transposed, row, column };

// The layout is that of the first operand when it is transposed, and of the second when it is broadcast.
struct Variant {
  std::string name;
  bool wide;
  Layout layout;
};

const Variant variants[] = {{"float32/contiguous", false, Layout::contiguous},
                            {"float64/contiguous", true, Layout::contiguous},
                            {"float32/transposed", false, Layout::transposed},
                            {"float32/broadcast_row", false, Layout::row},
                            {"float32/broadcast_column", false, Layout::column}};

// How many of the variants a case runs in.
enum Kind { dense = 2, unary = 3, binary = 5 };

// The same values in both libraries.
class Inputs {
 public:
  Inputs(const Size& size, const Variant& variant) : wide_(variant.wide) {
    const auto& [name, rows, columns, batch, side, channels] = size;
    const auto first = [&](double low, double high) {
      if (variant.layout != Layout::transposed) return uniform({size.rows, size.columns}, low, high);
      const Tensor stored = uniform({size.columns, size.rows}, low, high);
      return EITHER(tg::transpose(stored), stored.t());
    };
    x = first(-2, 2);
    positive = first(0.1, 3);
    y = uniform({variant.layout == Layout::row ? 1 : rows, variant.layout == Layout::column ? 1 : columns}, 0.5, 1.5);
    mask = uniform({rows, columns}, -1, 1) > 0;
    scale = uniform({columns}, 0.5, 1.5);
    offset = uniform({columns}, -1, 1);
    row_numbers = positions(rows);
    column_numbers = positions(columns);
    image = as_image(uniform({batch, side, side, channels}, -1, 1));
    kernel = as_kernel(uniform({3, 3, channels, 2 * channels}, -1, 1));
    pointwise = as_kernel(uniform({1, 1, channels, 2 * channels}, -1, 1));
  }

  Tensor x, positive, y, mask, scale, offset, row_numbers, column_numbers, image, kernel, pointwise;

 private:
  Tensor uniform(const Lengths& shape, double low, double high) {
    std::size_t count = 1;
    for (const std::int64_t length : shape) count *= length;
    std::vector<double> values(count);
    for (double& value : values) value = std::uniform_real_distribution(low, high)(engine_);
    return EITHER(tg::tensor(values, shape, wide_ ? tg::float64 : tg::float32),
                  at::tensor(values, at::kDouble).view(shape).to(wide_ ? at::kDouble : at::kFloat));
  }

  Tensor positions(std::int64_t count) {
    Lengths values(count);
    for (std::int64_t& value : values) value = static_cast<std::int64_t>(engine_() % count);
    return EITHER(tg::tensor(values), at::tensor(values, at::kLong));
  }

  bool wide_;
  std::mt19937_64 engine_;
};

struct Case {
  std::string name;
  Kind kind;
  Tensor (*run)(const Inputs&);
};

#define CASE(name, kind, ours, theirs) {name, kind, [](const Inputs& in) -> Tensor { return EITHER(ours, theirs); }}

const Case cases[] = {
    CASE("negative", unary, -in.x, -in.x),
    CASE("abs", unary, tg::abs(in.x), in.x.abs()),
    CASE("square", unary, tg::square(in.x), in.x.square()),
    CASE("floor", unary, tg::floor(in.x), in.x.floor()),
    CASE("sqrt", unary, tg::sqrt(in.positive), in.positive.sqrt()),
    CASE("rsqrt", unary, tg::rsqrt(in.positive), in.positive.rsqrt()),
    CASE("exp", unary, tg::exp(in.x), in.x.exp()),
    CASE("log", unary, tg::log(in.positive), in.positive.log()),
    CASE("sin", unary, tg::sin(in.x), in.x.sin()),
    CASE("erf", unary, tg::erf(in.x), in.x.erf()),
    CASE("clip", unary, tg::clip(in.x, -1, 1), in.x.clamp(-1, 1)),
    CASE("times_number", unary, in.x * 3, in.x * 3),
    CASE("cube", unary, tg::pow(in.x, 3), in.x.pow(3)),

    CASE("relu", unary, tg::relu(in.x), in.x.relu()),
    CASE("leaky_relu", unary, tg::leaky_relu(in.x, 0.2), at::leaky_relu(in.x, 0.2)),
    CASE("elu", unary, tg::elu(in.x), at::elu(in.x)),
    CASE("tanh", unary, tg::tanh(in.x), in.x.tanh()),
    CASE("sigmoid", unary, tg::sigmoid(in.x), in.x.sigmoid()),
    CASE("silu", unary, tg::silu(in.x), at::silu(in.x)),
    CASE("gelu", unary, tg::gelu(in.x), at::gelu(in.x)),
    CASE("softplus", unary, tg::softplus(in.x), at::softplus(in.x)),

    CASE("add", binary, in.x + in.y, in.x + in.y),
    CASE("subtract", binary, in.x - in.y, in.x - in.y),
    CASE("multiply", binary, tg::multiply(in.x, in.y), in.x.mul(in.y)),
    CASE("divide", binary, in.x / in.y, in.x / in.y),
    CASE("maximum", binary, tg::maximum(in.x, in.y), at::maximum(in.x, in.y)),
    CASE("pow", binary, tg::pow(in.positive, in.y), in.positive.pow(in.y)),
    CASE("less", binary, in.x < in.y, in.x < in.y),
    CASE("where", binary, tg::where(in.mask, in.x, in.y), at::where(in.mask, in.x, in.y)),

    CASE("cast_to_int32", unary, tg::cast(in.x, tg::int32), in.x.to(at::kInt)),
    CASE("cast_from_bool", dense, tg::cast(in.mask, in.x.dtype()), in.mask.to(in.x.dtype())),
    CASE("cast_precision", unary, tg::cast(in.x, in.x.dtype() == tg::float32 ? tg::float64 : tg::float32),
         in.x.to(in.x.scalar_type() == at::kFloat ? at::kDouble : at::kFloat)),

    CASE("softmax_0", unary, tg::softmax(in.x, 0), in.x.softmax(0)),
    CASE("softmax_1", unary, tg::softmax(in.x, 1), in.x.softmax(1)),
    CASE("log_softmax_1", unary, tg::log_softmax(in.x, 1), in.x.log_softmax(1)),
    CASE("layer_norm", unary, tg::layer_norm(in.x, in.scale, in.offset),
         at::layer_norm(in.x, in.scale.sizes(), in.scale, in.offset, 1e-3)),

    CASE("sum_0", unary, tg::sum(in.positive, 0), in.positive.sum(0)),
    CASE("sum_1", unary, tg::sum(in.positive, 1), in.positive.sum(1)),
    CASE("sum_all", unary, tg::sum(in.positive), in.positive.sum()),
    CASE("mean_0", unary, tg::mean(in.positive, 0), in.positive.mean(0)),
    CASE("mean_1", unary, tg::mean(in.positive, 1), in.positive.mean(1)),
    CASE("mean_all", unary, tg::mean(in.positive), in.positive.mean()),
    CASE("max_0", unary, tg::max(in.x, 0), in.x.amax(0)),
    CASE("max_1", unary, tg::max(in.x, 1), in.x.amax(1)),
    CASE("max_all", unary, tg::max(in.x), in.x.amax()),
    CASE("argmax_0", unary, tg::argmax(in.x, 0), in.x.argmax(0)),
    CASE("argmax_1", unary, tg::argmax(in.x, 1), in.x.argmax(1)),
    CASE("argmax_all", unary, tg::argmax(in.x), in.x.argmax()),
    CASE("cumsum_0", unary, tg::cumsum(in.x, 0), in.x.cumsum(0)),
    CASE("cumsum_1", unary, tg::cumsum(in.x, 1), in.x.cumsum(1)),

    CASE("concatenate_0", unary, tg::concatenate({in.x, in.y}, 0), at::cat({in.x, in.y}, 0)),
    CASE("concatenate_1", unary, tg::concatenate({in.x, in.y}, 1), at::cat({in.x, in.y}, 1)),
    CASE("transposed_copy", dense, tg::reshape(tg::transpose(in.x), {-1}), in.x.t().reshape({-1})),
    CASE("take_0", unary, tg::take(in.x, in.row_numbers, 0), in.x.index_select(0, in.row_numbers)),
    CASE("take_1", unary, tg::take(in.x, in.column_numbers, 1), in.x.index_select(1, in.column_numbers)),

    CASE("conv2d_3x3", dense, tg::conv2d(in.image, in.kernel, {.padding = 1}),
         at::conv2d(in.image, in.kernel, {}, 1, 1)),
    CASE("conv2d_strided", dense, tg::conv2d(in.image, in.kernel, {.stride = 2}),
         at::conv2d(in.image, in.kernel, {}, 2)),
    CASE("conv2d_1x1", dense, tg::conv2d(in.image, in.pointwise), at::conv2d(in.image, in.pointwise)),
    CASE("max_pool2d", dense, tg::max_pool2d(in.image, 2), at::max_pool2d(in.image, 2)),
    CASE("max_pool2d_overlapping", dense, tg::max_pool2d(in.image, 3, {.stride = 2}), at::max_pool2d(in.image, 3, 2)),
    CASE("avg_pool2d", dense, tg::avg_pool2d(in.image, 2), at::avg_pool2d(in.image, 2)),
};

// Depends on each element's size, sign and place, and no terms cancel.
double checksum(const Tensor& result) {
  double total = 0;
  int place = 0;
  for (const double value : elements(result)) total += (2 * std::abs(value) + value) * (1 + place++ % 13);
  return total;
}

void measure(const std::string& name, const Case& op, const Inputs& inputs) {
  const double sum = checksum(op.run(inputs));
  double best = INFINITY;
  for (int turn = 0; turn < 3; ++turn) best = std::min(best, timing::seconds([&] { op.run(inputs); }));
  std::printf("%s %.4f %.12g\n", name.c_str(), 1e6 * best, sum);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return std::fputs("usage: ops THREADS [PATTERN...]\n", stderr), 2;
#ifdef LIBTORCH
  const c10::InferenceMode without_autograd;
#endif
  EITHER(tg::set_num_threads, at::set_num_threads)(std::stoi(argv[1]));
  for (const Size& size : sizes) {
    for (int variant = 0; variant < std::ssize(variants); ++variant) {
      const Inputs inputs(size, variants[variant]);
      for (const Case& op : cases) {
        const std::string name = op.name + '/' + variants[variant].name + '/' + size.name;
        if (variant < op.kind && timing::selected(name, {argv + 2, argv + argc})) measure(name, op, inputs);
      }
    }
  }
}

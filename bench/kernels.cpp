// Single ops through the public interface, so each time includes dispatch and the allocation of the result.
// OMP_NUM_THREADS sets the threads, and TAPEGRAD_ISA the instruction set.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <initializer_list>
#include <string>

#include <tapegrad/tapegrad.hpp>

namespace {

namespace tg = tapegrad;
using tg::Tensor;

// Positive, so that every function is timed inside its domain.
Tensor sample(const tg::Shape& shape, tg::DType dtype) {
  return tg::random::uniform(shape, {.low = 0.1, .high = 2, .dtype = dtype});
}

// Registers `name/dtype/size`. `prepare` makes the operands, and returns the step, which does `work` in `unit`s.
void add(const std::string& name, tg::DType dtype, const std::string& size, const char* unit, double work,
         auto prepare) {
  const auto run = [=](benchmark::State& state) {
    const auto step = prepare();
    for (auto _ : state) benchmark::DoNotOptimize(step());
    state.counters[unit] = benchmark::Counter(work / 1e9, benchmark::Counter::kIsIterationInvariantRate);
  };
  benchmark::RegisterBenchmark((name + '/' + std::string(to_string(dtype)) + '/' + size).c_str(), run)->UseRealTime();
}

std::string by(std::int64_t a, std::int64_t b) { return std::to_string(a) + 'x' + std::to_string(b); }

// The lengths show the cost of a call, then the speed from the first cache, the last cache and memory.
void add_elementwise(const char* name, tg::DType dtype, auto op) {
  for (const std::int64_t length : {16, 1 << 11, 1 << 17, 1 << 23}) {
    add(name, dtype, std::to_string(length), "Gelements", length,
        [=] { return [op, a = sample({length}, dtype), b = sample({length}, dtype)] { return op(a, b); }; });
  }
}

// The shapes are those of a batch of class scores, a square matrix and a few long rows.
void add_on_matrices(const char* name, tg::DType dtype, auto op) {
  for (const tg::Shape& shape : std::initializer_list<tg::Shape>{{100, 10}, {512, 512}, {16, 1 << 18}}) {
    add(name, dtype, by(shape[0], shape[1]), "Gelements", shape[0] * shape[1],
        [=] { return [op, x = sample(shape, dtype), row = sample({shape[1]}, dtype)] { return op(x, row); }; });
  }
}

// The transposed forms are the two products of a backward pass.
void add_products(tg::DType dtype, std::int64_t m, std::int64_t n, std::int64_t k) {
  const auto add_form = [&](const char* name, bool left_transposed, bool right_transposed) {
    add(name, dtype, by(m, n) + 'x' + std::to_string(k), "GFLOP", 2 * m * n * k, [=] {
      const Tensor a = left_transposed ? tg::transpose(sample({k, m}, dtype)) : sample({m, k}, dtype);
      const Tensor b = right_transposed ? tg::transpose(sample({n, k}, dtype)) : sample({k, n}, dtype);
      return [a, b] { return tg::matmul(a, b); };
    });
  };
  add_form("matmul", false, false);
  add_form("matmul_left_transposed", true, false);
  add_form("matmul_right_transposed", false, true);
}

void add_all(tg::DType dtype) {
  using In = const Tensor&;
  add_elementwise("add", dtype, [](In a, In b) { return a + b; });
  add_elementwise("multiply", dtype, [](In a, In b) { return a * b; });
  add_elementwise("divide", dtype, [](In a, In b) { return a / b; });
  add_elementwise("less", dtype, [](In a, In b) { return a < b; });
  add_elementwise("relu", dtype, [](In a, In) { return tg::relu(a); });
  add_elementwise("exp", dtype, [](In a, In) { return tg::exp(a); });
  add_elementwise("log", dtype, [](In a, In) { return tg::log(a); });
  add_elementwise("tanh", dtype, [](In a, In) { return tg::tanh(a); });
  add_elementwise("sigmoid", dtype, [](In a, In) { return tg::sigmoid(a); });

  add_on_matrices("add_row", dtype, [](In x, In row) { return x + row; });
  add_on_matrices("sum", dtype, [](In x, In) { return tg::sum(x); });
  add_on_matrices("sum_axis0", dtype, [](In x, In) { return tg::sum(x, 0); });
  add_on_matrices("sum_axis1", dtype, [](In x, In) { return tg::sum(x, 1); });
  add_on_matrices("max_axis1", dtype, [](In x, In) { return tg::max(x, 1); });
  add_on_matrices("argmax_axis1", dtype, [](In x, In) { return tg::argmax(x, 1); });
  add_on_matrices("softmax", dtype, [](In x, In) { return tg::softmax(x); });

  add_products(dtype, 1, 128, 128);
  add_products(dtype, 32, 64, 64);
  add_products(dtype, 100, 10, 784);
  add_products(dtype, 100, 16, 784);
  add_products(dtype, 1024, 512, 128);
  add_products(dtype, 256, 1024, 1024);
  add_products(dtype, 12544, 64, 288);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("instruction set", std::string(tg::instruction_set()));
  benchmark::AddCustomContext("threads", std::to_string(tg::num_threads()));
  add_all(tg::float32);
  add_all(tg::float64);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}

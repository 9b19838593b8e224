// Prints "name GFLOP/s peak" for a sweep of matrix products, or with `peak` one core's float32 peak alone.
// Usage: gemm THREADS [PATTERN...] | gemm peak
#include <cstdio>
#include <string_view>

#include <tapegrad/tapegrad.hpp>

#include "short_timing.hpp"

namespace {

namespace tg = tapegrad;

// Independent chains of multiply-adds that stay in registers, enough of them to hide the latency.
template <int Bytes, int Chains>
[[gnu::always_inline]] inline double multiply_add() {
  using Vector [[gnu::vector_size(Bytes)]] = float;
  constexpr int steps = 20'000;
  static volatile float opaque = 0.5F;
  const Vector half = Vector{} + opaque;
  Vector chains[Chains];
#pragma GCC unroll 24
  for (int i = 0; i < Chains; ++i) chains[i] = half + static_cast<float>(i);
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 24
    for (int i = 0; i < Chains; ++i) chains[i] = chains[i] * half + half;
  }
  Vector total{};
#pragma GCC unroll 24
  for (int i = 0; i < Chains; ++i) total += chains[i];
  [[maybe_unused]] const volatile Vector kept = total;
  return 2.0 * steps * Chains * Bytes / sizeof(float);
}

// Each of these returns the number of operations that it did.
#ifdef __x86_64__
[[gnu::target("avx512f,fma")]] double burst_avx512() { return multiply_add<64, 24>(); }
[[gnu::target("avx2,fma")]] double burst_avx2() { return multiply_add<32, 12>(); }
double burst() {
  if (tg::instruction_set() == "avx512") return burst_avx512();
  return tg::instruction_set() == "avx2" ? burst_avx2() : multiply_add<16, 14>();
}
#else
double burst() { return multiply_add<16, 24>(); }
#endif

double float32_peak() { return burst() / timing::seconds(burst) / 1e9; }

struct Size {
  int m, n, k;
};

constexpr Size sizes[] = {
    // Round
    {64, 64, 64},
    {96, 96, 96},
    {128, 128, 128},
    {256, 256, 256},
    {512, 512, 512},
    {1024, 1024, 1024},
    // Odd, or no multiple of a vector
    {65, 65, 65},
    {100, 100, 100},
    {129, 129, 129},
    {255, 255, 255},
    {333, 333, 333},
    {513, 513, 513},
    // Prime
    {67, 67, 67},
    {97, 97, 97},
    {127, 127, 127},
    {193, 193, 193},
    {383, 383, 383},
    {1021, 1021, 1021},
    // Not square
    {1024, 64, 64},
    {64, 1024, 64},
    {64, 64, 1024},
    {64, 1024, 1024},
    {1024, 64, 1024},
    {1024, 1024, 64},
    {256, 1024, 784},
    {71, 509, 251},
    {997, 131, 73}};

tg::Tensor operand(int rows, int columns, char layout, tg::DType dtype) {
  if (layout == 'T') return tg::transpose(tg::random::normal({columns, rows}, dtype));
  return tg::random::normal({rows, columns}, dtype);
}

// The peak takes turns with the product, so that both see the same clock.
void measure(const std::string& name, Size size, std::string_view layouts, tg::DType dtype, int threads) {
  const tg::Tensor a = operand(size.m, size.k, layouts[0], dtype), b = operand(size.k, size.n, layouts[1], dtype);
  double rate = 0, peak = 0;
  for (int turn = 0; turn < 5; ++turn) {
    peak = std::max(peak, float32_peak());
    rate = std::max(rate, 2e-9 * size.m * size.n * size.k / timing::seconds([&] { return tg::matmul(a, b); }));
  }
  std::printf("%s %.3f %.3f\n", name.c_str(), rate, threads * peak / (dtype == tg::float64 ? 2 : 1));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return std::fputs("usage: gemm THREADS [PATTERN...] | gemm peak\n", stderr), 2;
  if (std::string_view(argv[1]) == "peak") {
    double peak = 0;
    for (int turn = 0; turn < 50; ++turn) peak = std::max(peak, float32_peak());
    return std::printf("%s %.3f\n", std::string(tg::instruction_set()).c_str(), peak), 0;
  }
  const int threads = std::stoi(argv[1]);
  tg::set_num_threads(threads);
  for (const tg::DType dtype : {tg::float32, tg::float64}) {
    for (const Size size : sizes) {
      for (const char* layouts : {"NN", "NT", "TN", "TT"}) {
        const std::string name = (dtype == tg::float32 ? "float32/" : "float64/") + std::to_string(size.m) + 'x' +
                                 std::to_string(size.n) + 'x' + std::to_string(size.k) + '/' + layouts;
        if (timing::selected(name, {argv + 2, argv + argc})) measure(name, size, layouts, dtype, threads);
      }
    }
  }
}

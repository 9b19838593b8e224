// Times the workloads in tapegrad.
// Usage: tapegrad THREADS|cuda [--scale N] [--footprint | --exchange FOLDER | --seconds S] [WORKLOAD...]
#include "workloads.hpp"

using namespace workloads;

namespace {

// Writes the sources, the constants, the loss and the gradients, in that order, as NAME.0.npy, NAME.1.npy and so on.
void write_arrays(const std::string& folder, const std::string& name, const Work& work) {
  // Biases start at zero, where leaving one out would go unseen.
  for (const tg::Source& source : work.sources) {
    if (const auto& variable = source.variable()) variable->assign_add(0.01 * normal(variable->shape()));
  }
  int count = 0;
  const auto write = [&](const Tensor& x) {
    tg::io::write_npy(folder + '/' + name + '.' + std::to_string(count++) + ".npy", tg::cast(x, tg::float64));
  };
  for (const tg::Source& source : work.sources) write(source.value());
  for (const Tensor& constant : work.constants) write(constant);
  tg::GradientTape tape;
  tape.watch(work.sources);
  const Tensor loss = work.loss();
  const Tensors gradients = tape.gradient(loss, work.sources, {.unconnected = tg::Unconnected::zero});
  write(loss);
  for (const Tensor& gradient : gradients) write(gradient);
}

// Microseconds per step over `seconds`. A median would hide the stalls that another process causes.
double mean_microseconds(const timing::Step& step, double seconds) {
  using Clock = std::chrono::steady_clock;
  step();
  const auto start = Clock::now();
  for (int steps = 1;; ++steps) {
    step();
    const std::chrono::duration<double> time = Clock::now() - start;
    if (time.count() >= seconds) return 1e6 * time.count() / steps;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return std::fputs("usage: tapegrad THREADS|cuda [OPTION...] [WORKLOAD...]\n", stderr), 2;
  const bool cuda = std::string(argv[1]) == "cuda";
  const tg::DeviceScope scope(cuda ? tg::Device::cuda() : tg::Device::cpu());
  tg::random::seed(0);
  std::vector<std::string> arguments(argv + 2, argv + argc);
  // It multiplies a batch or the length of a tape.
  const int scale = std::stoi(timing::take_option(arguments, "--scale", "1"));
  std::vector<timing::Workload<Work>> all{{"scalar_chain", [=] { return chain({}, tg::float64, 250 * scale); }},
                                          {"vector_chain", [=] { return chain({16}, tg::float32, 250 * scale); }},
                                          {"softmax_regression", softmax_regression},
                                          {"input_gradient", input_gradient},
                                          {"small_mlp", [=] { return small_mlp(32 * scale); }},
                                          {"pinn", pinn},
                                          {"unrolled_lstm", [=] { return unrolled_lstm(50 * scale); }},
                                          {"branches_separate", [] { return branches(8); }},
                                          {"branches_joined", [] { return branches(1); }},
                                          {"large_elementwise", large_elementwise},
                                          {"wide_mlp", [=] { return wide_mlp(256 * scale); }},
                                          {"cnn", [=] { return cnn(64 * scale); }},
                                          {"transformer", [=] { return transformer(4, 128, 4, 8 * scale, 128); }}};
  if (cuda) {
    tg::set_allow_tf32(true);
    all.push_back({"large_transformer", [] { return transformer(12, 768, 12, 8, 512); }});
  } else {
    tg::set_num_threads(std::stoi(argv[1]));
  }
  if (const double seconds = std::stod(timing::take_option(arguments, "--seconds", "0")); seconds > 0) {
    for (const auto& [name, prepare] : all) {
      if (std::ranges::count(arguments, name) == 0) continue;
      std::printf("%s %.3f\n", name.c_str(), mean_microseconds(prepare().step, seconds));
    }
    return 0;
  }
  timing::run(all, arguments, write_arrays, [] { tg::synchronize(); });
}

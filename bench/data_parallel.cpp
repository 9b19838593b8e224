// Times training steps on single-threaded ranks, each with a whole batch, beside what the cost model of
// docs/distributed.md predicts. Exits 1 unless each rank keeps 85% of one rank's speed on cnn.
// Usage: mpirun -n RANKS data_parallel
#include <thread>

#include <tapegrad/distributed.hpp>

#include "workloads.hpp"

namespace {

using namespace workloads;
using tg::distributed::World;

constexpr int rounds = 15;

double seconds(const timing::Step& step, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) step();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// Rank 0's time for a step that all the ranks take, `repeats` times.
double together(const World& world, const timing::Step& step, int repeats) {
  world.barrier();
  return world.broadcast(tg::tensor(seconds(step, repeats))).item<double>();
}

// What averaging adds to a step on `count` floats.
double averaging_time(const World& world, std::int64_t count, int repeats) {
  const Variables variables{Variable(tg::zeros({count}))};
  const Tensors gradients{tg::ones({count})};
  const tg::distributed::Optimizer sgd(world, tg::optim::SGD(0));
  std::vector<double> times(rounds);
  for (double& time : times) {
    time = together(
               world, [&] { sgd.apply_gradients(gradients, variables); }, repeats) -
           together(world, [&] { sgd.local().apply_gradients(gradients, variables); }, repeats);
  }
  return median(times);
}

struct Times {
  double alone, beside, together, bytes;
};

Times time_workload(const World& world, const Work& work) {
  Variables variables;
  double bytes = 0;
  for (const tg::Source& source : work.sources) {
    if (const auto& variable = source.variable()) variables.push_back(*variable);
    bytes += 4.0 * static_cast<double>(source.value().size());
  }
  const tg::distributed::Optimizer adam(world, tg::optim::Adam(1e-4));
  const auto step = [&] { adam.minimize(work.loss, variables); };
  world.broadcast(variables);
  together(world, step, 2);
  const double rough = together(world, step, 3);
  const int repeats = static_cast<int>(0.1 / rough) + 1;

  std::vector<double> alone(rounds), beside(rounds), all(rounds);
  for (std::size_t round = 0; round < rounds; ++round) {
    // The others sleep, since a rank that waits in MPI keeps its core busy.
    if (world.rank() == 0) alone[round] = seconds(work.step, repeats);
    if (world.rank() != 0) std::this_thread::sleep_for(std::chrono::duration<double>(rough * repeats));
    beside[round] = together(world, [&] { work.step(), world.barrier(); }, repeats);
    world.broadcast(variables);
    all[round] = together(world, step, repeats);
  }
  return {median(alone), median(beside), median(all), bytes};
}

}  // namespace

int main() {
  const World world;
  tg::set_num_threads(1);
  tg::random::seed(static_cast<std::uint64_t>(world.rank()));
  constexpr std::int64_t many = 1 << 20;
  const double latency = averaging_time(world, 1, 1000);
  const double per_byte = (averaging_time(world, many, 10) - latency) / (4 * many);
  const std::vector<std::pair<const char*, Times>> results{
      {"small_mlp", time_workload(world, small_mlp(32))},
      {"unrolled_lstm", time_workload(world, unrolled_lstm(50))},
      {"wide_mlp", time_workload(world, wide_mlp(256))},
      {"transformer", time_workload(world, transformer(4, 128, 4, 8, 128))},
      {"cnn", time_workload(world, cnn(64))}};
  if (world.rank() != 0) return 0;

  std::printf("%d ranks: L = %.1f us, c = %.2f ms for each MB\n\n", world.size(), 1e6 * latency, 1e9 * per_byte);
  std::puts(
      "| Workload | Gradients, MB | Alone, ms | Side by side, ms | Predicted speed-up | Measured "
      "|\n|---|---|---|---|---|---|");
  for (const auto& [name, times] : results) {
    const double predicted = times.beside + latency + times.bytes * per_byte;
    std::printf("| `%s` | %.2f | %.3g | %.3g | %.2f | %.2f |\n", name, times.bytes / 1e6, 1e3 * times.alone,
                1e3 * times.beside, world.size() * times.alone / predicted,
                world.size() * times.alone / times.together);
  }
  return results.back().second.alone / results.back().second.together < 0.85 ? 1 : 0;
}

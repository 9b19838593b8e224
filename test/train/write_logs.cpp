// Writes the logs that read_logs.py reads: those of a run that is resumed after step 2, and then killed.
// Usage: write_logs FOLDER
#include <csignal>
#include <limits>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  using Limits = std::numeric_limits<double>;

  const tg::SummaryWriter first(argv[1]);
  for (int step = 1; step <= 5; ++step) first.scalar("loss", step, step);

  const tg::SummaryWriter resumed(argv[1], {.resume_after = 2});
  for (int step = 3; step <= 4; ++step) resumed.scalar("loss", tg::tensor(-step), step);
  resumed.scalar("test/wild", Limits::quiet_NaN(), 3);
  resumed.scalar("test/wild", Limits::infinity(), 4);
  resumed.histogram("squares", tg::square(tg::arange(100)), 4);
  resumed.histogram("constant", tg::full({2, 3}, 7), 4);
  resumed.histogram("wild", tg::tensor({0.0, Limits::quiet_NaN(), 2.0, Limits::infinity()}), 4, {.buckets = 2});
  resumed.histogram("empty", tg::zeros({0}), 4);
  return std::raise(SIGKILL);
}

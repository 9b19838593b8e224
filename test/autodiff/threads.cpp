// Tensors, variables and tapes among threads. Catch2's checks are not thread-safe, so workers only hand back results.
#include <atomic>
#include <future>
#include <memory>

#include "catch.hpp"

namespace tapegrad::testing {
namespace {

auto in_background(auto work) { return std::async(std::launch::async, std::move(work)); }

TEST_CASE("a tape records only its own thread") {
  const Variable x(tensor(3.0));
  GradientTape tape;
  CHECK_FALSE(in_background(is_recording).get());
  const Tensor factor = in_background([&] { return x * x; }).get();
  check_values(tape.gradient(factor * x, x), {9});
}

TEST_CASE("NoRecording and GradientOverride affect only their own thread") {
  const Variable x(tensor(3.0));
  const NoRecording pause;
  const GradientOverride flat("square", [](const OpCall&, const Tensor& cotangent) { return std::vector{cotangent}; });
  auto slope = in_background([&] {
    GradientTape tape;
    return tape.gradient(square(x), x);
  });
  check_values(slope.get(), {6});
}

TEST_CASE("two threads differentiate one tensor and one model") {
  const Tensor x = tensor({{1.0, 2.0}});
  const Variable weights(tensor({{1.0, 2.0}, {3.0, 4.0}})), bias(tensor({1.0, -2.0}));
  // The layer gives [8, 8], so the cotangent of its output is 16 * scale throughout.
  const auto count_wrong_gradients = [&](double scale) {
    const double unit = 16 * scale;
    int wrong = 0;
    for (int step = 0; step < 3000; ++step) {
      GradientTape tape;
      tape.watch(x);
      const auto gradients = tape.gradient(scale * square(linear(x, weights, bias)), {x, weights, bias});
      const bool right = gradients[0].to_vector<double>() == std::vector{3 * unit, 7 * unit} &&
                         gradients[1].to_vector<double>() == std::vector{unit, unit, 2 * unit, 2 * unit} &&
                         gradients[2].to_vector<double>() == std::vector{unit, unit};
      wrong += right ? 0 : 1;
    }
    return wrong;
  };
  auto other = in_background([&] { return count_wrong_gradients(2); });
  CHECK(count_wrong_gradients(5) == 0);
  CHECK(other.get() == 0);
}

TEST_CASE("threads read one gradient of a slice at once") {
  const Variable x(zeros({2000}, float64));
  for (int round = 0; round < 50; ++round) {
    GradientTape tape;
    const Tensor gradient = tape.gradient(3 * slice(x, range(5, 9)), x);
    auto other = in_background([&] { return sum(gradient); });
    check_values(sum(gradient), {12});
    check_values(other.get(), {12});
  }
}

TEST_CASE("no update is lost between threads, and no read sees half of one") {
  constexpr int updates = 2000;
  const Variable total(zeros({1000}, float64));
  const auto update_and_count_torn_reads = [&] {
    int torn = 0;
    for (int step = 0; step < updates; ++step) {
      total.assign_add(1);
      const Tensor read = total;
      const auto least = min(read).item<double>();
      torn += max(read).item<double>() == least ? 0 : 1;
    }
    return torn;
  };
  auto other = in_background(update_and_count_torn_reads);
  CHECK(update_and_count_torn_reads() == 0);
  CHECK(other.get() == 0);
  check_values(total, std::vector<double>(1000, 2 * updates));
}

TEST_CASE("a gradient belongs to the value that was read while another thread trains") {
  const Variable w(ones({1000}, float64));
  std::atomic<bool> done = false;
  auto trainer = in_background([&] {
    const optim::SGD optimizer(1.0);
    while (!done) optimizer.apply_gradients({ones({1000}, float64)}, {w});
  });
  int wrong = 0;
  for (int step = 0; step < 1000; ++step) {
    GradientTape tape;
    const Tensor read = w;
    const auto first = slice(read, 0).item<double>();
    wrong += sum(tape.gradient(square(read), w) != 2 * first).item<int>();
  }
  done = true;
  trainer.get();
  CHECK(wrong == 0);
}

TEST_CASE("threads that step the same variables in opposite orders lose no step") {
  const Variable a(tensor(0.0)), b(tensor(0.0));
  const optim::SGD shared(1.0);
  const auto train = [&](const std::vector<Variable>& variables) {
    const optim::SGD own(1.0);
    for (int step = 0; step < 2000; ++step) {
      (step % 2 == 0 ? own : shared).apply_gradients({tensor(1.0), tensor(1.0)}, variables);
    }
  };
  auto other = in_background([&] { train({a, b}); });
  train({b, a});
  other.get();
  check_values(a, {-4000});
  check_values(b, {-4000});
  CHECK(shared.iterations() == 2000);
}

TEST_CASE("a tape may be destroyed on another thread") {
  const Variable x(tensor(3.0));
  GradientTape survivor;
  auto doomed = std::make_unique<GradientTape>();
  const Tensor y = x * x;
  in_background([&] { doomed.reset(); }).get();
  check_values(survivor.gradient(y * x, x), {27});
  CHECK_FALSE(is_recording());
}

TEST_CASE("a thread stops recording once its only tape is destroyed on another") {
  auto tape = std::make_unique<GradientTape>();
  in_background([&] { tape.reset(); }).get();
  CHECK_FALSE(is_recording());
}

TEST_CASE("a tape that is used from another thread refuses, and stays unspent") {
  const Variable x(tensor(3.0));
  GradientTape tape;
  const Tensor y = x * x;
  check_error([&] { return in_background([&] { return tape.gradient(y, x); }).get(); }, {"gradient", "thread"});
  check_error([&] { in_background([&] { tape.watch(y); }).get(); }, {"watch", "thread"});
  check_error([&] { in_background([&] { tape.reset(); }).get(); }, {"reset", "thread"});
  check_values(tape.gradient(y, x), {6});
}

TEST_CASE("a new thread does not inherit the tape of one that has ended") {
  const auto tape = in_background([] { return std::make_unique<GradientTape>(); }).get();
  check_error([&] { in_background([&] { tape->watch(tensor(1.0)); }).get(); }, {"watch", "thread"});
}

TEST_CASE("a tape and its tensors may outlive the thread that made them") {
  const Variable x(tensor(3.0));
  Tensor y;
  auto tape = in_background([&] {
                auto made = std::make_unique<GradientTape>();
                y = x * x;
                return made;
              }).get();
  CHECK_FALSE(is_recording());
  tape.reset();
  GradientTape next;
  check_values(next.gradient(y * x, x), {9});
}

}  // namespace
}  // namespace tapegrad::testing
